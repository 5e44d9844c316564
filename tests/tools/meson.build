programs = {
  'amdahl': {},
  'loopback-only': {'sources': ['loopback_only.c'], 'type': 'shared_module'},
  'no_messages': {},
  'scalable': {},
}

python_tests = {
  'benchmark_fitting': {'suite': 'calib'},
  'benchmark_reading': {'suite': 'calib'},
  'emucalib': {'suite': 'calib'},
  'emufit': {'suite': 'calib'},
  'energy_tools': {},
  'kept_inputs': {},
  'node_recovery': {'uninstrumented': ['NodeRecovery.test_memory_and_noise']},
  'recovery': {'suite': 'calib'},
  'report_page': {},
  'report_reading': {},
  'emuscale': {'apart': ['Following', 'Tiling', 'LongRuns'], 'timeout': 900},
  'emusweep': {},
  'slurm': {},
  'slurm_limits': {'timeout': 600},
  'sweep_decisions': {},
  'sweep_inputs': {},
  'transients': {},
  'tuner': {'timeout': 900},
}
