every_size = executable('every_size', 'every_size.c', kwargs: mpi_program)
test('collectives of every size', emurun, args: ['-np', '16', every_size], depends: shim, suite: 'mpi')
test('collectives of every size under mpiexec', mpiexec, args: [mpiexec_options, '-n', '3', every_size], suite: 'mpi')

awkward = executable('awkward', 'awkward.c', kwargs: mpi_program)
one_call = executable('one_call', 'one_call.c', kwargs: mpi_program)
test('awkward collectives under mpiexec', mpiexec, args: [mpiexec_options, '-n', '3', awkward], suite: 'mpi')
foreach part : ['Results', 'Costs', 'Selection']
  test(
    part.to_lower() + ' of collective algorithms', python,
    args: [files('test_algorithms.py'), emurun, awkward, one_call, part],
    depends: shim,
    suite: 'mpi',
    timeout: 120,
  )
endforeach
