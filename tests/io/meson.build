file_contents = executable('file_contents', 'file_contents.c', kwargs: mpi_program)
foreach ranks : ['3', '1500']
  test('file contents on ' + ranks + ' ranks', emurun, args: ['-np', ranks, file_contents], depends: shim, suite: 'io')
endforeach
test('file contents under mpiexec', mpiexec, args: [mpiexec_options, '-n', '3', file_contents], suite: 'io')

test(
  'file times', emurun,
  args: [
    '-np', '4', '--platform', files('slow_storage.toml'), '--compute', 'ignore', '--fold-above', '1MiB',
    executable('file_times', 'file_times.c', kwargs: mpi_program),
  ],
  depends: shim,
  suite: 'io',
)
