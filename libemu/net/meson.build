libemu_sources += files('fat_tree.cpp', 'flat.cpp', 'max_min.cpp', 'network.cpp', 'route.cpp', 'topology.cpp')
