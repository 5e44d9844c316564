test(
  'manual', python,
  args: ['-m', 'unittest', 'test_manual'],
  depends: [emurun, shim, emucalib, examples],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'manual',
  timeout: 900,
)
