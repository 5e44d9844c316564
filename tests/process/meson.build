test(
  'process state', python,
  args: ['-m', 'unittest', 'test_process_state'],
  depends: [
    emurun, shim, yield_when_idle,
    executable('state', 'state.c', kwargs: mpi_program, link_args: ['-Wl,--no-as-needed', '-lm']),
    executable('stop', 'stop.f90', kwargs: mpi_fortran_program + {
      'fortran_args': [mpi_fortran_program['fortran_args'], '-ffpe-trap=invalid,zero,overflow'],
    }),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'process',
  timeout: 120,
)
