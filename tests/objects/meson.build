program = executable('own_objects', 'own_objects.c', kwargs: mpi_program)
test('own_objects', emurun, args: ['-np', '200', program], depends: shim, suite: 'mpi')
test('own_objects under mpiexec', mpiexec, args: [mpiexec_options, '-n', '3', program], suite: 'mpi')

test(
  'environment', python,
  args: ['-m', 'unittest', 'test_environment'],
  depends: [emurun, shim, executable('late_rank', 'late_rank.c', kwargs: mpi_program)],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'mpi',
)
