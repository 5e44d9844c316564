libemu_sources += files('comm.cpp', 'group.cpp', 'split.cpp')
