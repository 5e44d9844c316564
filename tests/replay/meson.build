recorded_programs = [
  executable('calls', 'calls.c', kwargs: mpi_program),
  executable('fortran_ring', 'ring.f90', kwargs: mpi_fortran_program),
]

foreach name : ['test_replay', 'test_formats']
  test(
    name.substring(5), python,
    args: ['-m', 'unittest', name],
    depends: [emurun, shim, yield_when_idle, replay_tools, examples, ocean, recorded_programs],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'replay',
    timeout: 900,
  )
endforeach
