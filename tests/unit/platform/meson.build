unit_suites += {
  'platform': {
    'sources': files('platform_test.cpp', 'records_test.cpp', 'sampler_test.cpp'),
    'dependencies': [run_records, nlohmann_json],
  },
}

# It is loaded into programs that have no sanitizer.
mock_shim = shared_module('mock-shim', 'mock_shim.c', c_args: '-fno-sanitize=all', link_args: '-fno-sanitize=all')
test(
  'launcher', python,
  args: [files('launcher_test.py'), emurun, mock_shim],
  suite: 'unit',
)
