mpi_bindings += files('communicators.cpp')
