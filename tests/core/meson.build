programs = {
  'node': {'flags': '-fopenmp', 'link_args': '-fopenmp', 'dependencies': openblas},
  'request_arrays': {},
  'steps': {'optimization': 3},
  'turns': {},
}

# Speed is guarded by counts, which repeat exactly, and never by time. They count the programs of benchmarks/.
python_tests = {
  'cores': {},
  'fast_paths': {},
  'measuring': {},
  'node': {'uninstrumented': ['MeasuredCode'], 'alone': ['MeasuredCode']},
  'events': {'timeout': 900},
  'instructions': {'apart': ['LongQueues'], 'timeout': 900, 'suite': 'uninstrumented'},
}
