program = executable('datatypes', 'datatypes.c', kwargs: mpi_program)
test('datatypes', emurun, args: ['-np', '4', program], depends: shim, suite: 'mpi')
test('datatypes under mpiexec', mpiexec, args: [mpiexec_options, '-n', '4', program], suite: 'mpi')
