project(
  'emurun', 'c', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=gnu++20', 'c_std=gnu17', 'optimization=2', 'debug=false', 'warning_level=2', 'werror=true'],
)

cpp = meson.get_compiler('cpp')
python = find_program('python3')
project_root = include_directories('.')

add_project_arguments(
  # Line tables and symbols for profilers and backtraces, without the build time of full debug information.
  '-g1',
  # Predictions must not depend on whether the host's compiler fuses multiplications and additions.
  '-ffp-contract=off',
  '-fno-plt',
  '-Wno-missing-field-initializers',
  '-DEMURUN_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

mpich = dependency('mpich')
mpich_headers = mpich.partial_dependency(compile_args: true, includes: true).as_system()

subdir('include')
subdir('platforms')
subdir('profiles')
subdir('libemu')
subdir('preload')
subdir('replay')
subdir('calib')
subdir('packaging')
if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
