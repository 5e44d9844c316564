shim_sources += files('offline.cpp')
