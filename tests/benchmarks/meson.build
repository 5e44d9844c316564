programs = {
  'workloads': {},
  # GCC takes MPICH's MPI_STATUSES_IGNORE for an array of no size.
  'queues': {'flags': c.get_supported_arguments('-Wno-stringop-overflow')},
}

benchmarks = {
  'abis': {},
  'atmosphere': {'timeout': 7200},
  'batched_sharing': {'timeout': 7200},
  'mechanisms': {'timeout': 900},
  'sampling': {},
  'scalapack': {},
  'scaling': {'args': ['--plot', meson.current_build_dir() / 'cost.png']},
  'speed': {'timeout': 7200},
  'stampede': {},
}
