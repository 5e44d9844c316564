test(
  'simgrid', python,
  args: ['-m', 'unittest', 'test_simgrid'],
  depends: [emurun, shim, executable('patterns', 'patterns.c', kwargs: mpi_program)],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'mpi',
)
