mpi_bindings += files('files.cpp')
