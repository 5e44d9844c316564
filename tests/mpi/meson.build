# Programs that check themselves, and the ranks that they run on.
foreach name, ranks : {'point_to_point': 4, 'split_and_reduce': 7, 'requests': 2}
  program = executable(name, name + '.c', kwargs: mpi_program)
  test(name, emurun, args: ['-np', ranks.to_string(), program], depends: shim, suite: 'mpi')
  test(name + ' under mpiexec', mpiexec, args: [mpiexec_options, '-n', ranks.to_string(), program], suite: 'mpi')
  if name == 'requests'
    test('cancelling a send', emurun, args: ['-np', '2', program, 'sends'], depends: shim, suite: 'mpi')
  endif
endforeach

host_speeds = executable('host_speeds', 'host_speeds.c', dependencies: [mpich.as_system(), dependency('openblas', include_type: 'system')])
test(
  'runs', python,
  args: ['-m', 'unittest', 'test_runs', 'test_machines', 'test_mistakes'],
  depends: [emurun, shim, host_speeds, executable('mistakes', 'mistakes.c', c_args: '-g', override_options: 'optimization=0', kwargs: mpi_program), executable('gather_times', 'gather_times.c', kwargs: mpi_program), executable('endings', 'endings.c', kwargs: mpi_program), executable('folded', 'folded.c', kwargs: mpi_program)],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'mpi',
)
