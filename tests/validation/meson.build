# For network_studies.py.
executable('timed_alltoall', 'timed_alltoall.c', link_with: skeleton, kwargs: mpi_program)

benchmark(
  'one_machine', find_program('one_machine.py'),
  depends: [emurun, shim, emucalib],
  env: end_to_end_environment,
  verbose: true,
  timeout: 3600,
)
