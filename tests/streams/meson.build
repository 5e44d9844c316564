fortran_with_blas = mpi_fortran_program + {
  'dependencies': [mpi_fortran_program['dependencies'], meson.get_compiler('fortran').find_library('openblas')],
}
test(
  'streams', python,
  args: ['-m', 'unittest', 'test_streams'],
  depends: [
    emurun, shim, yield_when_idle,
    executable('streams', 'streams.c', kwargs: mpi_program),
    executable('iostreams', 'iostreams.cpp', kwargs: mpi_cpp_program),
    executable('units', 'units.f90', kwargs: fortran_with_blas),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'streams',
  timeout: 300,
)
