test(
  'mpiexec', python,
  args: ['-m', 'unittest', 'test_mpiexec'],
  depends: [emurun, shim, yield_when_idle, executable('surroundings', 'surroundings.c', kwargs: mpi_program)],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'mpiexec',
  timeout: 300,
)
