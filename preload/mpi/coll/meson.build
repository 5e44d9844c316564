mpi_bindings += files('collectives.cpp')
