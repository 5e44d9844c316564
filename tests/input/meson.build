test(
  'input', find_program('/usr/bin/python3'),  # the one that has Debian's NumPy
  args: ['-m', 'unittest', 'test_cases', 'test_forms', 'test_limits'],
  depends: [emurun, shim, emucalib, replay_tools, yield_when_idle, executable('sends', 'sends.c', kwargs: mpi_program)],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'input',
  timeout: 300,
)
