contents = executable('window_contents', 'window_contents.c', kwargs: mpi_program)
test(
  'window_contents', emurun,
  args: ['-np', '2000', '--platform', files('eight_slots.toml'), contents],
  depends: shim,
  suite: 'mpi',
)
test('window_contents under mpiexec', mpiexec, args: [mpiexec_options, '-n', '3', contents], suite: 'mpi')

test(
  'window_times', emurun,
  args: ['-np', '3', '--compute', 'ignore', executable('window_times', 'window_times.c', kwargs: mpi_program)],
  depends: shim,
  suite: 'mpi',
)
