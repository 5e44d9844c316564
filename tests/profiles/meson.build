profiled_library = shared_library('profiled', 'library.c', link_args: '-s')
# The linter is Clang's, which lacks GCC's noipa.
lenient = '-Wno-unknown-attributes'
profiled_programs = [
  executable('program', 'program.c', c_args: lenient, link_with: profiled_library, kwargs: mpi_program),
  executable('methods', 'methods.cpp', cpp_args: ['-DMPICH_SKIP_MPICXX', '-fopenmp', lenient], link_args: '-fopenmp', kwargs: mpi_program),
  executable('routines', 'routines.f90', override_options: 'optimization=0', kwargs: mpi_fortran_program),
]

foreach name, programs : {'profiles': profiled_programs} + (is_disabler(cholesky) ? {} : {'scalapack': cholesky})
  test(
    name, python,
    args: ['-m', 'unittest', 'test_' + name],
    depends: [emurun, shim, programs],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'profiles',
    timeout: 300,
  )
endforeach

# Without it, its test would vanish unnoticed.
if is_disabler(cholesky)
  no_scalapack = 'ScaLAPACK is missing, so its test fails. Run scripts/install-packages --tests, then meson setup --reconfigure.'
  warning(no_scalapack)
  test('scalapack', python, args: ['-c', 'import sys; sys.exit(sys.argv[1])', no_scalapack], suite: 'profiles')
endif

benchmark(
  'scalapack', python,
  args: files('../benchmarks/scalapack.py'),
  depends: [emurun, shim, cholesky],
  env: end_to_end_environment,
  verbose: true,
  timeout: 3600,
)
