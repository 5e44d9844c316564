test(
  'cores', python,
  args: ['-m', 'unittest', 'test_cores'],
  depends: [emurun, shim, yield_when_idle, gyrokinetic, executable('turns', 'turns.c', kwargs: annotated)],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'cores',
  timeout: 300,
)
