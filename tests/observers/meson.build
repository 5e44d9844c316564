programs = {
  # Advice
  'habits': {},
  'steered': {},
  # Diagnosis
  'crashes': {'sources': ['crashes.cpp']},
  'deadlocks': {'flags': '-g'},
  'deadlocks-bare': {'sources': ['deadlocks.c'], 'flags': ['-g0', '-fno-pie'], 'link_args': '-no-pie'},
  'mistakes-f90': {'sources': ['mistakes.f90'], 'flags': ['-g', '-fcheck=bounds', '-ffpe-trap=zero']},
  # Recording
  'calls': {},
  'fortran_ring': {'sources': ['ring.f90']},
  # Traces
  'barrier-fortran': {'sources': ['barrier.f90']},
  'scenes': {'flags': '-g', 'dependencies': openblas},
}

python_tests = {
  'advice': {},
  'crashes': {'timeout': 600},
  'deadlocks': {'timeout': 600},
  'replay': {'timeout': 900},
  'replay_formats': {'timeout': 900},
  'trace': {},
}
