shim_sources += files('offline.cpp', 'recording.cpp')
