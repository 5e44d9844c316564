test(
  'report', find_program('/usr/bin/python3'),  # the one that has Debian's NumPy and Selenium
  args: ['-m', 'unittest', 'test_reading', 'test_page'],
  depends: [emurun, shim, traced_programs],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'report',
  timeout: 300,
)
