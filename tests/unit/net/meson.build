unit_suites += {'net': {'sources': files('network_test.cpp', 'naive_sharing.cpp', 'topology_test.cpp')}}
