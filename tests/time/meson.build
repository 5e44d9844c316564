test(
  'time', python,
  args: ['-m', 'unittest', 'test_time'],
  depends: [
    emurun, shim,
    executable('clocks', 'clocks.cpp', link_args: '-fopenmp', kwargs: mpi_cpp_program),
    executable('clocks-fortran', 'clocks.f90', kwargs: mpi_fortran_program),
    executable('loops', 'loops.c', kwargs: mpi_program),
    executable('loops-O0', 'loops.c', override_options: ['optimization=0'], kwargs: mpi_program),
    shared_module('old-kernel', 'old_kernel.c'),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'time',
  timeout: 600,
)
