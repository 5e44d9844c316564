programs = {
  'large_communicators': {},
  'loads_mpi': {'mpi': false, 'dependencies': real_mpich_headers},
}

python_tests = {
  'examples': {},
  # The other ways to install, and other versions of MPICH, take minutes: tests/validation/installs.py.
  'install': {},
  'layers': {'needs': []},
  'loaded_mpi': {'needs': ['loads_mpi']},
  'manual': {'timeout': 900},
  'opened_libraries': {'needs': []},
  'packages': {'apart': ['HpcChallenge'], 'timeout': 900},
}
