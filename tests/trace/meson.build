traced_programs = [
  executable(
    'scenes', 'scenes.c',
    c_args: '-g',
    dependencies: [mpi_program['dependencies'], openblas],
    include_directories: annotated['include_directories'],
  ),
  executable('barrier-fortran', 'barrier.f90', kwargs: mpi_fortran_program),
]

test(
  'trace', python,
  args: ['-m', 'unittest', 'test_trace'],
  depends: [emurun, shim, traced_programs],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'trace',
  timeout: 300,
)
