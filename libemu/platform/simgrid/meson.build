libemu_sources += files('as_toml.cpp', 'cluster.cpp', 'hosts.cpp', 'settings.cpp', 'simgrid.cpp', 'xml.cpp')

# Static: the shim may not load the shared library into the application.
libemu_dependencies += cpp.find_library('pugixml', static: true, has_headers: 'pugixml.hpp')
