test(
  'examples', python,
  args: ['-m', 'unittest', 'test_examples'],
  depends: [emurun, shim, yield_when_idle, examples, executable('large_communicators', 'communicators.c', kwargs: mpi_program)],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'examples',
  timeout: 300,
)

benchmark(
  'atmosphere', python,
  args: files('../benchmarks/atmosphere.py'),
  depends: [emurun, shim, examples],
  env: end_to_end_environment,
  verbose: true,
  timeout: 7200,
)
