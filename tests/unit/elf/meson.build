compiled_samples = []
foreach variant, flags : {
  'o0': ['-O0', '-fcf-protection=none'],
  'o1': ['-O1', '-fcf-protection=none'],
  'o2': ['-O2', '-fcf-protection=none'],
  'o3': ['-O3', '-fcf-protection=none'],
  'o0_endbr': ['-O0', '-fcf-protection=branch'],
  'o3_endbr': ['-O3', '-fcf-protection=branch'],
}
  compiled_samples += static_library('sample-' + variant, 'compiled_sample.c', c_args: [flags, '-DSAMPLE=sum_' + variant])
endforeach

# Compiled once, and linked both as a position-independent executable and at a fixed address.
patch_tests = static_library(
  'patch-tests', 'patch_test.cpp', 'shapes.s', elf_sources,
  dependencies: [libemu, catch2.partial_dependency(compile_args: true, includes: true), elf_dependencies],
  override_options: 'optimization=0',
)
foreach name, flag : {'elf': '-pie', 'elf-no-pie': '-no-pie'}
  linked = declare_dependency(link_whole: [patch_tests, compiled_samples], link_args: flag, dependencies: elf_dependencies)
  unit_suites += {name: {'sources': [], 'dependencies': [linked]}}
endforeach
