test(
  'examples', python,
  args: ['-m', 'unittest', 'test_examples'],
  depends: [emurun, shim, yield_when_idle, examples],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'examples',
  timeout: 300,
)
