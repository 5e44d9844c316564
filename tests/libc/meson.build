programs = {
  'allocators': {'sources': ['allocators.cpp']},
  'arrays': {'sources': ['arrays.f90']},
  'clocks': {'sources': ['clocks.cpp'], 'link_args': '-fopenmp'},
  'clocks-fortran': {'sources': ['clocks.f90']},
  'counter': {'type': 'shared_module'},
  'helpers': {'dependencies': threads},
  'hosts': {},
  'hungry': {},
  'iostreams': {'sources': ['iostreams.cpp']},
  'locks': {'dependencies': threads, 'flags': '-g'},
  'loops': {},
  'loops-O0': {'sources': ['loops.c'], 'optimization': 0},
  'meetings': {'dependencies': threads, 'flags': '-g'},
  'multiple': {'sources': ['multiple.cpp'], 'dependencies': [openmp, threads]},
  'old-kernel': {'sources': ['old_kernel.c'], 'type': 'shared_module'},
  'openmp': {'sources': ['openmp.cpp'], 'dependencies': [openmp, openblas]},
  'state': {'link_args': ['-Wl,--no-as-needed', '-lm']},
  'stop': {'sources': ['stop.f90'], 'flags': '-ffpe-trap=invalid,zero,overflow'},
  'streams': {},
  'waits': {'sources': ['waits.cpp'], 'dependencies': [openmp, threads]},
  'units': {'sources': ['units.f90'], 'dependencies': fortran_openblas},
}

python_tests = {
  'hosts': {'needs': ['hosts']},
  'locks': {'needs': ['locks']},
  'meetings': {'needs': ['meetings']},
  'memory': {
    # Whether these can run depends on the host's settings, which no test changes.
    'apart': [
      'HugePages.test_on_names_the_command_and_auto_does_without',
      'HugePages.test_they_save_the_page_tables',
      'Shortage.test_the_last_mapping_names_the_limit',
    ],
  },
  'multiple': {},
  'process_state': {},
  'streams': {},
  'threads': {},
  'time': {'timeout': 600},
}
