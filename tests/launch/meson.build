# These tests build their own programs, since how they are linked is the point.
foreach name : ['test_binaries', 'test_packages.Debian', 'test_packages.HpcChallenge']
  test(
    name.substring(5), python,
    args: ['-m', 'unittest', name],
    depends: [installed, yield_when_idle],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'launch',
    timeout: 900,
  )
endforeach
