libemu_sources += files('document.cpp', 'graph.cpp', 'hostfile.cpp', 'hosts_schema.cpp', 'hwloc.cpp', 'kernels_schema.cpp', 'load.cpp', 'overrides.cpp', 'placement.cpp', 'platform.cpp', 'schema.cpp', 'spelling.cpp', 'toml.cpp', 'topology_schema.cpp', 'units.cpp')
libemu_sources += shipped_platforms

# Headers only: the shim may not load the shared library into the application.
libemu_dependencies += dependency('tomlplusplus').partial_dependency(includes: true)

subdir('simgrid')
