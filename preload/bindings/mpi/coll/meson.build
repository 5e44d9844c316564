mpi_bindings += files('collectives.cpp', 'ops.cpp')
