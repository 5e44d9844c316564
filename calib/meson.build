emucalib = executable(
  'emucalib',
  'blas.c', 'copies.c', 'job.c', 'kernels.c', 'machine.c', 'main.c', 'messages.c', 'node.c', 'options.c',
  c_args: '-D_GNU_SOURCE',
  dependencies: [
    mpich_headers,
    libmpich,
    meson.get_compiler('c').find_library('m'),
    dependency('hwloc', version: '>=2.0', include_type: 'system'),
    dependency('openblas', include_type: 'system'),
  ],
  # As HPL is built, for the loops that stand in for its own.
  override_options: ['optimization=3'],
  install: true,
)

emubench = executable(
  'emubench', 'bench/emubench.c',
  include_directories: '../include',
  dependencies: [mpich_headers, libmpich],
  install: true,
  install_dir: get_option('libdir') / 'emurun',
)
