# The argument is how many seeds to try, unless TEST_SEEDS names them.
matching = executable('matching', 'matching.c', kwargs: mpi_program)
foreach name, options : {
  'matching': ['-np', '5', '--compute', 'ignore'],
  'matching on shared hosts': ['-np', '8', '-ppn', '3', '--platform', 'graphene'],
  'matching with synchronous sends': ['-np', '3', '--compute', 'ignore', '--synchronous-sends'],
}
  test(name, emurun, args: [options, matching, '300'], depends: shim, suite: 'properties')
endforeach
test('matching under mpiexec', mpiexec, args: [mpiexec_options, '-n', '3', matching, '100'], suite: 'properties')

random_types = executable('datatypes', 'datatypes.c', kwargs: mpi_program)
test('random datatypes', emurun, args: ['-np', '2', random_types, '1000'], depends: shim, suite: 'properties')
test(
  'random datatypes under mpiexec', mpiexec,
  args: [mpiexec_options, '-n', '2', random_types, '1000'],
  suite: 'properties',
)

networks = executable(
  'networks', 'networks.cpp', '../unit/net/naive_sharing.cpp',
  dependencies: libemu,
  override_options: 'optimization=1',
)
test('routes', networks, args: ['routes', '300'], suite: 'properties')
test('bandwidth', networks, args: ['bandwidth', '150'], suite: 'properties')
