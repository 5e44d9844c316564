# Speed is guarded by counts, which repeat exactly, and never by time.
counted_programs = [
  executable('workloads', '../benchmarks/workloads.c', kwargs: mpi_program),
  # GCC takes MPICH's MPI_STATUSES_IGNORE for an array of no size.
  executable('queues', '../benchmarks/queues.c', c_args: '-Wno-stringop-overflow', kwargs: mpi_program),
]

foreach name : ['test_events', 'test_instructions.HotPaths', 'test_instructions.LongQueues']
  test(
    name.substring(5), python,
    args: ['-m', 'unittest', name],
    depends: [emurun, shim, counted_programs],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'counts',
    timeout: 900,
  )
endforeach

foreach name : ['speed', 'scaling']
  benchmark(
    name, find_program('../benchmarks' / name + '.py'),
    args: name == 'scaling' ? ['--plot', meson.current_build_dir() / 'cost.png'] : [],
    depends: [emurun, shim],
    env: end_to_end_environment,
    verbose: true,
    timeout: 3600,
  )
endforeach
