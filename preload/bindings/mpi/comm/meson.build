mpi_bindings += files('communicators.cpp', 'groups.cpp', 'topologies.cpp')
