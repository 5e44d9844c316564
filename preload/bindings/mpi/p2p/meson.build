mpi_bindings += files('completion.cpp', 'generalized.cpp', 'matched.cpp', 'persistent.cpp', 'point_to_point.cpp', 'statuses.cpp')
shim_sources += files('arguments.cpp')
