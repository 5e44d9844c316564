programs = {
  'amdahl': {},
  'loopback-only': {'sources': ['loopback_only.c'], 'type': 'shared_module'},
  'no_messages': {},
}

python_tests = {
  'benchmark_fitting': {'suite': 'calib'},
  'benchmark_reading': {'suite': 'calib'},
  'emucalib': {'suite': 'calib'},
  'emufit': {'suite': 'calib'},
  'kept_inputs': {},
  'node_recovery': {'uninstrumented': ['NodeRecovery.test_memory_and_noise']},
  'recovery': {'suite': 'calib'},
  'report_page': {},
  'report_reading': {},
  'emusweep': {},
  'slurm': {},
  'transients': {},
  'tuner': {'timeout': 900},
}
