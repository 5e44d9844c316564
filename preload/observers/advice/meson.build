shim_sources += files('advice.cpp', 'memory_use.cpp', 'mpi_callers.cpp', 'rule_names.cpp', 'time_use.cpp')
