shim_sources += files('allocation.cpp', 'clocks.cpp', 'exit_handlers.cpp', 'own_allocation.cpp')
