libemu_sources += files('algorithms.cpp', 'collective.cpp', 'selection.cpp')
