amdahl = executable('amdahl', 'amdahl.c', kwargs: mpi_program)
loopback_only = shared_module('loopback-only', 'loopback_only.c', gnu_symbol_visibility: 'default')
foreach name : ['emusweep', 'slurm', 'transients']
  test(
    name, python,
    args: ['-m', 'unittest', 'test_' + name],
    depends: [emurun, shim, yield_when_idle, amdahl, loopback_only, transients],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'sweep',
    timeout: 300,
  )
endforeach
