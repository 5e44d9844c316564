with_lines = mpi_program + {'c_args': '-g'}
test(
  'diagnosis', python,
  args: ['-m', 'unittest', 'test_deadlocks', 'test_crashes'],
  depends: [
    emurun, shim,
    executable('deadlocks', 'deadlocks.c', kwargs: with_lines),
    executable('deadlocks-bare', 'deadlocks.c', c_args: ['-g0', '-fno-pie'], link_args: '-no-pie', kwargs: mpi_program),
    executable('crashes', 'crashes.cpp', kwargs: mpi_cpp_program),
    executable(
      'mistakes', 'mistakes.f90',
      dependencies: mpi_fortran_program['dependencies'],
      fortran_args: [mpi_fortran_program['fortran_args'], '-g', '-fcheck=bounds', '-ffpe-trap=zero'],
    ),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'diagnosis',
  timeout: 600,
)
