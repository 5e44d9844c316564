# Each folder adds its sources, and any library that they need.
libemu_sources = []
libemu_dependencies = []

subdir('base')
subdir('engine')
subdir('platform')
subdir('net')
subdir('compute')
subdir('memory')
subdir('mpi')
subdir('trace')

libemu = declare_dependency(
  link_with: static_library(
    'emu', libemu_sources,
    include_directories: project_root,
    dependencies: libemu_dependencies,
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  ),
  include_directories: project_root,
  dependencies: libemu_dependencies,
)
