unit_suites += {
  'platform': {
    'sources': files('platform_test.cpp', 'records_test.cpp', 'sampler_test.cpp'),
    'dependencies': [run_records, nlohmann_json],
  },
}

test(
  'launcher', python,
  args: [files('launcher_test.py'), emurun, shared_module('mock-shim', 'mock_shim.c')],
  suite: 'unit',
)
