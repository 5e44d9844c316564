foreach name : ['test_steps', 'test_tuner']
  test(
    name.substring(5), python,
    args: ['-m', 'unittest', name],
    depends: [emurun, shim],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'tune',
    timeout: 900,
  )
endforeach
