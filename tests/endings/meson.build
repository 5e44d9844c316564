test(
  'endings', python,
  args: ['-m', 'unittest', 'test_endings'],
  depends: [
    emurun, shim, replay_tools,
    executable(
      'busy', 'busy.c',
      dependencies: [mpi_program['dependencies'], openblas],
      include_directories: annotated['include_directories'],
    ),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'endings',
  timeout: 300,
)
