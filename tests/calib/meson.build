test(
  'emucalib', python,
  args: ['-m', 'unittest', 'test_emucalib'],
  depends: [emurun, shim, emucalib, yield_when_idle],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'calib',
  timeout: 300,
)
