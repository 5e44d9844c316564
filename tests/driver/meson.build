tenant = {
  'sources': ['tenant.c'],
  'link_with': ['tenant-library'],
  'link_args': '-rdynamic',
  'dependencies': threads,
  'pie': true,
}

programs = {
  'busy': {'dependencies': openblas},
  'deep-clock': {'sources': ['deep_clock.c'], 'type': 'shared_module'},
  'endings': {},
  'folded': {},
  'loads': {'dependencies': threads},
  'own-process': {'sources': ['own_process.cpp'], 'flags': '-g', 'dependencies': threads},
  'spawner': {'dependencies': openblas},
  'tenant-library': {'sources': ['tenant_library.c'], 'type': 'shared_library', 'link_args': '-Wl,-z,undefs'},
  'tenant-plugin': {'sources': ['tenant_library.c'], 'type': 'shared_module', 'flags': '-DAS_PLUGIN'},
  'tenant-a': tenant + {'flags': ['-D_GNU_SOURCE', '-DNAME="a"', '-DTHREAD_BYTES=1']},
  'tenant-bb': tenant + {
    'flags': ['-D_GNU_SOURCE', '-DNAME="bb"', '-DTHREAD_BYTES=1000'],
    'link_args': ['-rdynamic', '-s'],
  },
  'tenant-fixed': tenant + {
    'flags': ['-D_GNU_SOURCE', '-DNAME="fixed"', '-DTHREAD_BYTES=1', '-fno-pie'],
    'link_args': ['-rdynamic', '-no-pie'],
    'pie': false,
  },
  'tenant-roomy': tenant + {'flags': ['-D_GNU_SOURCE', '-DNAME="roomy"', '-DTHREAD_BYTES=100000']},
  'tenant-cxx': {'sources': ['tenant.cpp'], 'flags': '-DNAME="cxx"', 'pie': true},
  'tenant-fortran': {'sources': ['tenant.f90'], 'pie': true},
  'timers': {},
}

python_tests = {
  'endings': {},
  'energy': {},
  'own_process': {},
  'programs': {},
  'runs': {},
  'spawning': {},
  'wrappers': {},
}
