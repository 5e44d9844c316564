program = executable('communicators', 'communicators.c', kwargs: mpi_program)
test(
  'communicators', emurun,
  args: ['-np', '2000', '--platform', files('four_to_a_host.toml'), program, '4'],
  depends: shim,
  suite: 'comm',
)
test('communicators under mpiexec', mpiexec, args: [mpiexec_options, '-n', '6', program, '6'], suite: 'comm')

test(
  'costs', emurun,
  args: [
    ['-np', '8', '--platform', files('slow_links.toml'), '--compute', 'ignore'],
    executable('constructor-costs', 'costs.c', kwargs: mpi_program),
  ],
  depends: shim,
  suite: 'comm',
)
