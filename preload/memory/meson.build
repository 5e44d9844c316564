shim_sources += files('allocation.cpp', 'own_allocation.cpp')
