programs = {
  'busy': {'dependencies': openblas},
  'endings': {},
  'folded': {},
}

python_tests = {
  'endings': {},
  'runs': {},
}
