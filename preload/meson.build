# Each folder adds its sources to the shim, and any library that they need (statically linked).
shim_sources = []
shim_dependencies = []

subdir('aliases')
subdir('launcher')
subdir('runtime')
subdir('elf')
subdir('memory')
subdir('privatization')
subdir('process')
subdir('streams')
subdir('threads')
subdir('time')
subdir('mpi')
subdir('blas')
subdir('profiles')
subdir('annotations')
subdir('advice')
subdir('offline')
subdir('trace')
subdir('diagnosis')

# With MPICH's SONAME, the loader takes the shim for the real library and never loads that one.
shim = shared_module(
  'emu-preload', shim_sources,
  dependencies: [libemu, mpich_headers, shim_dependencies],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: [
    '-static-libstdc++', '-static-libgcc',
    '-Wl,--exclude-libs,ALL',
    '-Wl,--no-undefined',
    '-Wl,-z,now',
    '-Wl,-z,initfirst',
    '-Wl,-soname,libmpich.so.12',
    '-Wl,--version-script,' + meson.current_source_dir() / 'exports.map',
  ],
  # The aliases are not linked in, but no run works without them.
  link_depends: ['exports.map', aliases],
  install: true,
  install_dir: get_option('libdir') / 'emurun',
)
