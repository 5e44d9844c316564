programs = {
  'steps': {'optimization': 3},
  'turns': {},
}

# Speed is guarded by counts, which repeat exactly, and never by time. They count the programs of benchmarks/.
python_tests = {
  'cores': {},
  'measuring': {},
  'events': {'timeout': 900},
  'instructions': {'apart': ['LongQueues'], 'timeout': 900, 'suite': 'uninstrumented'},
}
