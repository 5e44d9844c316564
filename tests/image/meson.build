sample = {'sources': ['compiled_sample.c'], 'type': 'static_library'}
library = {'sources': ['library.cpp'], 'type': 'shared_library'}

programs = {
  'sample-o0': sample + {'flags': ['-O0', '-fcf-protection=none', '-DSAMPLE=sum_o0']},
  'sample-o1': sample + {'flags': ['-O1', '-fcf-protection=none', '-DSAMPLE=sum_o1']},
  'sample-o2': sample + {'flags': ['-O2', '-fcf-protection=none', '-DSAMPLE=sum_o2']},
  'sample-o3': sample + {'flags': ['-O3', '-fcf-protection=none', '-DSAMPLE=sum_o3']},
  'sample-o0-endbr': sample + {'flags': ['-O0', '-fcf-protection=branch', '-DSAMPLE=sum_o0_endbr']},
  'sample-o3-endbr': sample + {'flags': ['-O3', '-fcf-protection=branch', '-DSAMPLE=sum_o3_endbr']},
  'linked': library + {'flags': ['-DPLACE="linked"', '-DENTRY=linked_probe']},
  'opened': library + {'flags': ['-DPLACE="opened"', '-DENTRY=opened_probe']},
  'variables': {'sources': ['variables.cpp'], 'link_with': ['linked']},
  'variables-no-pie': {'sources': ['variables.cpp'], 'link_with': ['linked'], 'link_args': '-no-pie'},
  'any_abi': {},
  'any-abi-cxx': {'sources': ['any_abi.cpp']},
  'unwinding': {'sources': ['unwinding.cpp']},
  'tables': {'sources': ['tables.cpp']},
  'ring-small': {'sources': ['ring.c'], 'flags': '-DVARIABLES=1024'},
  'ring-large': {'sources': ['ring.c'], 'flags': '-DVARIABLES=(64<<20)'},
}

patching = {
  'sources': ['patch_test.cpp', 'shapes.S'],
  'under_test': elf_sources,
  'dependencies': elf_dependencies,
  'link_with': ['sample-o0', 'sample-o1', 'sample-o2', 'sample-o3', 'sample-o0-endbr', 'sample-o3-endbr'],
}

unit_tests = {
  'elf': patching + {'link_args': '-pie'},
  'elf-no-pie': patching + {'link_args': '-no-pie'},
}

self_checks = {
  'unwinding': {'ranks': 3, 'options': ['--fold-above', '64KiB', '--privatize', 'mmap']},
}

python_tests = {
  # It builds its own programs, since how they are linked is the point.
  'binaries': {'timeout': 900},
  'abis': {'apart': ['Twins', 'Intel'], 'timeout': 900},
  # So does this one, with several sanitizers.
  'sanitized': {'uninstrumented': ['Correct', 'Mistakes']},
  'lammps': {'needs': [], 'timeout': 900},
  'privatization': {},
}
