libemu_sources += files('agenda.cpp', 'algorithms.cpp', 'catalogue.cpp', 'collective.cpp', 'rules.cpp', 'selection.cpp')
libemu_sources += shipped_rules
