annotated = mpi_program + {'include_directories': [project_root, include_directories('../../include')]}
test(
  'annotations', python,
  args: ['-m', 'unittest', 'test_annotations'],
  depends: [
    installed, yield_when_idle,
    executable('annotated', 'annotated.c', pie: true, c_args: '-Wpedantic', kwargs: annotated),
    executable('annotated-fortran', '../../include/emu.f90', 'annotated.f90', kwargs: mpi_fortran_program),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'annotations',
  timeout: 120,
)
