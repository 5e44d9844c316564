# The linter is Clang's, which lacks GCC's noipa.
lenient = '-Wno-unknown-attributes'

programs = {
  'profiled': {'sources': ['library.c'], 'type': 'shared_library', 'link_args': '-s'},
  'program': {'flags': lenient, 'link_with': ['profiled']},
  'methods': {'sources': ['methods.cpp'], 'flags': ['-DMPICH_SKIP_MPICXX', '-fopenmp', lenient], 'link_args': '-fopenmp'},
  'routines': {'sources': ['routines.f90'], 'optimization': 0},
}

# The tests build HPL on first use, so that building emurun downloads nothing.
python_tests = {
  'build_hpl': {'timeout': 900},
  'hpl_algorithms': {'apart': ['Traffic', 'Factorizations', 'NoDatatypes', 'CopyL', 'Cblas', 'AllOptions'], 'timeout': 900},
  'hpl_binaries': {'apart': ['Refused'], 'timeout': 900},
  'hpl_prediction': {'timeout': 900},
  'hpl_sampling': {'timeout': 900},
  'hpl_schedules': {'timeout': 900},
  'hpl_steps': {'timeout': 900},
  'profiles': {},
  'scalapack': {},
}
