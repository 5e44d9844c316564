# The first run downloads and configures MPICH's test suite. The whole of it: scripts/mpich-suite
test(
  'quick', find_program('../../scripts/mpich-suite'),
  args: ['--quick', '--emurun', emurun],
  depends: shim,
  suite: 'mpich',
  timeout: 900,
)

test(
  'judging', python,
  args: ['-m', 'unittest', 'test_judging'],
  env: {'PYTHONPATH': meson.project_source_root() / 'scripts'},
  workdir: meson.current_source_dir(),
  suite: 'mpich',
)
