libemu_sources += files('cabinets.cpp', 'dragonfly.cpp', 'fat_tree.cpp', 'flat.cpp', 'graph.cpp', 'max_min.cpp', 'network.cpp', 'route.cpp', 'topology.cpp', 'torus.cpp')
libemu_sources += files('batch_carrier.cpp', 'bundle_carrier.cpp', 'flow_carrier.cpp', 'flow_table.cpp', 'funnels.cpp', 'paths.cpp')
