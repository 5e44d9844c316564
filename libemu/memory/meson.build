libemu_sources += files('address_spaces.cpp', 'backing.cpp', 'folding.cpp', 'limits.cpp')
