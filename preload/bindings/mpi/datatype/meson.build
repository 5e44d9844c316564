mpi_bindings += files('datatypes.cpp', 'packing.cpp')
