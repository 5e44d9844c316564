libemu_sources += files(
  'allreduce_recursive_doubling.cpp',
  'barrier_dissemination.cpp',
  'bcast_binomial.cpp',
  'collective.cpp',
  'reduce_binomial.cpp',
)
