libemu_sources += files('locks.cpp', 'transport.cpp', 'window.cpp')
