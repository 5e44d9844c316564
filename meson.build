project(
  'emurun', 'c', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=gnu++20', 'c_std=gnu17', 'optimization=2', 'debug=false', 'warning_level=2', 'werror=true'],
)

cpp = meson.get_compiler('cpp')
fs = import('fs')
python = find_program('python3')
relative_path = [python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")']
join_sources = find_program('scripts/join-sources')
project_root = include_directories('.')

add_project_arguments(
  # Line tables and symbols for profilers and backtraces, without the build time of full debug information.
  '-g1',
  # Predictions must not depend on whether the host's compiler fuses multiplications and additions.
  '-ffp-contract=off',
  '-fno-plt',
  '-Wno-missing-field-initializers',
  # GCC takes the sources that a unit includes for headers.
  cpp.get_supported_arguments('-Wno-subobject-linkage'),
  '-DEMURUN_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

# Before glibc 2.34 these are libraries of their own.
add_project_link_arguments('-ldl', '-pthread', language: ['c', 'cpp'])

# For code that runs once or rarely. It compiles in two thirds of the time.
seldom_run = ['-O1', '-g0']

subdir('packaging/real_mpi')
subdir('include')
subdir('platforms')
subdir('profiles')
subdir('libemu')
subdir('replay/record')
subdir('launcher')
subdir('preload')
subdir('replay')
subdir('calib')
subdir('packaging')
if get_option('tests')
  subdir('examples')
  subdir('tests')
endif
