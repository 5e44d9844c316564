shim_sources += files(
  'allocation.cpp',
  'call_sites.cpp',
  'census.cpp',
  'own_allocation.cpp',
  'shortage.cpp',
  'stack_walk.cpp',
)
