# The other ways to install, and other versions of MPICH, take minutes: tests/validation/installs.py.
test(
  'install', python,
  args: ['-m', 'unittest', 'test_install'],
  depends: installed,
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'install',
  timeout: 300,
)
