programs = {
  'large_communicators': {},
}

python_tests = {
  'examples': {},
  # The other ways to install, and other versions of MPICH, take minutes: tests/validation/installs.py.
  'install': {},
  'layers': {'needs': []},
  'manual': {'timeout': 900},
  'packages': {'apart': ['HpcChallenge'], 'timeout': 900},
}
