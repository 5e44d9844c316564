test(
  'emucalib', python,
  args: ['-m', 'unittest', 'test_emucalib'],
  depends: [emurun, shim, emucalib, yield_when_idle],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'calib',
  timeout: 300,
)

no_messages = executable('no_messages', 'no_messages.c', kwargs: mpi_program)
foreach name : ['emufit', 'recovery']
  test(
    name, find_program('/usr/bin/python3'),  # the one that has Debian's NumPy
    args: ['-m', 'unittest', 'test_' + name],
    depends: [emurun, shim, emucalib, no_messages],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'calib',
    timeout: 300,
  )
endforeach
