helpers = executable(
  'helpers', 'helpers.c',
  kwargs: mpi_program + {'dependencies': [mpi_program['dependencies'], dependency('threads')]},
)
openmp = executable(
  'openmp', 'openmp.cpp',
  kwargs: mpi_cpp_program + {
    'dependencies': [mpi_cpp_program['dependencies'], dependency('openmp', language: 'cpp'), dependency('openblas')],
  },
)

test(
  'threads', python,
  args: ['-m', 'unittest', 'test_threads'],
  depends: [emurun, shim, helpers, openmp, yield_when_idle],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'threads',
  timeout: 300,
)
