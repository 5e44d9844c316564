hungry = executable('hungry', 'hungry.c', kwargs: mpi_program)
test(
  'memory', python,
  args: ['-m', 'unittest', 'test_memory'],
  depends: [
    emurun, shim, hungry,
    executable('allocators', 'allocators.cpp', kwargs: mpi_cpp_program),
    executable('arrays', 'arrays.f90', kwargs: mpi_fortran_program),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'memory',
  timeout: 300,
)

benchmark(
  'mechanisms', python,
  args: files('../benchmarks/mechanisms.py'),
  depends: [emurun, shim],
  env: end_to_end_environment,
  timeout: 900,
)
