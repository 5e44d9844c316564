shim_sources += files('callers.cpp', 'keys.cpp', 'threads.cpp')
