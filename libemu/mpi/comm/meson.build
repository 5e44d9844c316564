libemu_sources += files('comm.cpp', 'constructors.cpp', 'group.cpp', 'layout.cpp')
