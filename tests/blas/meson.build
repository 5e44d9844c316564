openblas = dependency('openblas', include_type: 'system')
c = meson.get_compiler('c')
static_openblas = [
  openblas.partial_dependency(compile_args: true, includes: true),
  c.find_library('openblas', static: true),
]
common = [mpich.as_system(), dependency('threads'), c.find_library('m')]

shared_kernels = executable('kernels-shared', 'kernels.c', dependencies: [common, openblas])
static_kernels = executable('kernels-static', 'kernels.c', dependencies: [common, static_openblas], link_args: '-no-pie')
kernels_plugin = shared_module('kernels-plugin', 'kernels.c', dependencies: [common, openblas])
plugin_host = executable('plugin-host', 'plugin_host.c', dependencies: common)

modelled = ['--platform', files('platform.toml'), '--kernels', 'model', '--compute', 'ignore']
foreach linking, command : {'shared': [shared_kernels], 'static': [static_kernels], 'plugin': [plugin_host, kernels_plugin]}
  foreach expected, options : {
    'costs': modelled,
    'folded': [modelled, '--fold-above', '1MiB'],
    'results': ['--kernels', 'run'],
  }
    test(
      linking + '-' + expected, emurun,
      args: ['-np', '2', options, command[0], expected, command.get(1, [])],
      depends: shim,
      env: {'OPENBLAS_NUM_THREADS': '1'},
      suite: 'blas',
    )
  endforeach
endforeach

timings = executable('timings', 'timings.c', dependencies: [common, openblas])
mock_blas = shared_library('mock-blas', 'mock_blas.c')
products = executable('products', 'products.c', dependencies: common, link_with: mock_blas)

foreach name : ['refusals', 'routines', 'sampling', 'variability']
  test(
    name, python,
    args: ['-m', 'unittest', 'test_' + name],
    depends: [emurun, shim, shared_kernels, static_kernels, timings, products],
    env: {'EMURUN_BUILD': meson.project_build_root(), 'PYTHONPATH': meson.project_source_root() / 'tests'},
    workdir: meson.current_source_dir(),
    suite: 'blas',
    timeout: 120,
  )
endforeach
