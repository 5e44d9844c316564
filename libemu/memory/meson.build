libemu_sources += files('address_spaces.cpp', 'folding.cpp')
