mpi_bindings += files('attributes.cpp', 'error_handlers.cpp', 'info.cpp', 'names.cpp', 'tools.cpp')
