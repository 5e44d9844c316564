advised_programs = [
  executable('habits', 'habits.c', kwargs: mpi_program),
  executable('steered', 'steered.c', kwargs: mpi_program),
]

test(
  'advice', python,
  args: ['-m', 'unittest', 'test_advice'],
  depends: [emurun, shim, yield_when_idle, ocean, advised_programs, emucalib, replay_tools],  # one test installs everything
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'advice',
  timeout: 300,
)
