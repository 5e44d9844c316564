# The tests build HPL on first use, so that building emurun downloads nothing. To run one by hand:
#   PYTHONPATH=tests:tests/hpl python3 -m unittest test_algorithms.Stock
yield_when_idle = shared_module('yield-when-idle', '../support/yield_when_idle.c')

end_to_end_environment = {
  'EMURUN_BUILD': meson.project_build_root(),
  'PYTHONPATH': meson.project_source_root() / 'tests',
}

foreach name : [
  'test_build_hpl',
  'test_prediction',
  'test_sampling',
  'test_algorithms.Stock',
  'test_algorithms.Traffic',
  'test_algorithms.Factorizations',
  'test_algorithms.NoDatatypes',
  'test_algorithms.CopyL',
  'test_algorithms.Cblas',
  'test_algorithms.AllOptions',
  'test_binaries.Accepted',
  'test_binaries.Refused',
]
  test(
    name.substring(5), python,
    args: ['-m', 'unittest', name],
    depends: [emurun, shim, yield_when_idle],
    env: end_to_end_environment,
    workdir: meson.current_source_dir(),
    suite: 'hpl',
    timeout: 900,
  )
endforeach

benchmark(
  'stampede', python,
  args: files('../benchmarks/stampede.py'),
  depends: [emurun, shim],
  env: end_to_end_environment,
  verbose: true,
  timeout: 3600,
)

benchmark(
  'sampling', python,
  args: files('../benchmarks/sampling.py'),
  depends: [emurun, shim],
  env: end_to_end_environment,
  verbose: true,
  timeout: 3600,
)
