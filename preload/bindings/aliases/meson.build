# MPICH's own build, and the libraries that share its ABI, use other names than Debian does. Each of these empty
# libraries bears one such name and needs Debian's counterpart; for libmpich.so.12, that is the shim.
aliases = []
foreach alias, library : {'mpi': 'mpich', 'mpifort': 'mpichfort', 'mpicxx': 'mpichcxx'}
  aliases += shared_module(
    alias, 'empty.c',
    name_suffix: 'so.12',
    dependencies: meson.get_compiler('c').find_library(library),
    link_args: ['-Wl,--no-as-needed', '-Wl,-soname,lib@0@.so.12'.format(alias)],
    install: true,
    install_dir: get_option('libdir') / 'emurun/aliases',
  )
endforeach

# The launcher looks for them beside the shim, as they are once installed.
run_command('ln', '-sfn', 'bindings/aliases', meson.project_build_root() / 'preload/aliases', check: true)
