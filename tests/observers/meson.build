programs = {
  # Advice
  'habits': {},
  'steered': {},
  # Analysis
  'bottlenecks': {'flags': ['-g', '-fno-optimize-sibling-calls'], 'dependencies': openblas},
  # Diagnosis
  'crashes': {'sources': ['crashes.cpp']},
  'deadlocks': {'flags': '-g'},
  'deadlocks-bare': {'sources': ['deadlocks.c'], 'flags': ['-g0', '-fno-pie'], 'link_args': '-no-pie'},
  'mistakes-f90': {'sources': ['mistakes.f90'], 'flags': ['-g', '-fcheck=bounds', '-ffpe-trap=zero']},
  'slow_start': {},
  # Recording
  'calls': {},
  'fortran_ring': {'sources': ['ring.f90']},
  # Traces
  'barrier-fortran': {'sources': ['barrier.f90']},
  'scenes': {'flags': '-g', 'dependencies': openblas},
}

python_tests = {
  'advice': {},
  'analysis': {'timeout': 900},
  # It bounds the lines of a report in which gfortran lists the shim's frames.
  'crashes': {'uninstrumented': ['Crashes.test_fortran'], 'timeout': 600},
  'deadlocks': {'timeout': 600},
  'progress': {},
  'replay': {'timeout': 900},
  'replay_formats': {'timeout': 900},
  'replay_sites': {'timeout': 900},
  # How soon a polling loop is seen to be idle depends on what the compiler leaves in the shim's frames.
  'trace': {'uninstrumented': ['Predictions.test_a_trace_changes_nothing_and_its_parts_add_up']},
}
