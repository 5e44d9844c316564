# The argument of a property test is how many seeds to try, unless TEST_SEEDS names them.

programs = {
  'congestion': {},
  'matching': {},
  'random_datatypes': {},
}

networks = {'sources': ['networks.cpp', 'naive_sharing.cpp'], 'own_main': true, 'optimization': 1, 'suite': 'properties'}

unit_tests = {
  'routes': networks + {'args': ['routes', '300']},
  'bandwidth': networks + {'args': ['bandwidth', '150']},
  'cycles': networks + {'args': ['packets', '150']},
  'packets': {'sources': ['packet_test.cpp']},
  'tcp': {'sources': ['tcp_test.cpp']},
  'engine': {'sources': ['engine_test.cpp']},
  'platform': {'sources': ['hwloc_test.cpp', 'platform_test.cpp', 'sampler_test.cpp']},
  'net': {'sources': ['network_test.cpp', 'naive_sharing.cpp', 'topology_test.cpp']},
  'bursts': {'sources': ['burst_class_test.cpp', 'cold_penalty_test.cpp']},
  'nodes': {'sources': ['node_test.cpp']},
  'folding': {'sources': ['folding_test.cpp']},
  'mpi': {'sources': ['timing_test.cpp', 'progress_test.cpp']},
}

self_checks = {
  'matching': {
    'ranks': 5, 'options': ['--compute', 'ignore'], 'args': '300',
    'mpiexec_ranks': 3, 'mpiexec_args': '100', 'suite': 'properties',
  },
  'matching on shared hosts': {
    'program': 'matching', 'ranks': 8, 'options': ['-ppn', '3', '--platform', 'graphene'], 'args': '300',
    'suite': 'properties',
  },
  'matching with synchronous sends': {
    'program': 'matching', 'ranks': 3, 'options': ['--compute', 'ignore', '--synchronous-sends'], 'args': '300',
    'suite': 'properties',
  },
  'matching in packets': {
    'program': 'matching', 'ranks': 8, 'options': ['-ppn', '3', '--platform', 'graphene', '--network', 'packet'], 'args': '100',
    'suite': 'properties',
  },
  'random_datatypes': {'ranks': 2, 'mpiexec_ranks': 2, 'args': '1000', 'suite': 'properties'},
}

python_tests = {
  'packet_runs': {},
}
