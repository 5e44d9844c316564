mpi_bindings += files('datatypes.cpp')
