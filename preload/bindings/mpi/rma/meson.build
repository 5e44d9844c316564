mpi_bindings += files('one_sided.cpp', 'windows.cpp')
