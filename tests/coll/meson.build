every_size = executable('every_size', 'every_size.c', kwargs: mpi_program)
test('collectives of every size', emurun, args: ['-np', '16', every_size], depends: shim, suite: 'mpi')
test('collectives of every size under mpiexec', mpiexec, args: [mpiexec_options, '-n', '3', every_size], suite: 'mpi')
