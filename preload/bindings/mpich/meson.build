mpich_prototypes = custom_target(
  input: 'header.h',
  output: 'header.i',
  command: [cpp.cmd_array(), '-E', '-P', '-I' + mpich.get_variable('includedir'), '@INPUT@', '-o', '@OUTPUT@'],
)

mpich_exports = custom_target(
  'mpich-exports',
  input: mpich_prototypes,
  output: ['mpich-unsupported.unit.cpp', 'mpich-messages.unit.cpp', 'mpich-objects.unit.cpp'],
  command: [
    generate_mpi_exports, meson.current_source_dir(), '@INPUT@', '@OUTPUT0@',
    '--unit', '@OUTPUT1@', mpi_families['messages'],
    '--unit', '@OUTPUT2@', mpi_families['objects'], files('native.cpp', 'adapters.cpp', 'language_hooks.cpp'),
  ],
  depend_files: [mpi_export_inputs, 'newer_functions.txt'],
)

shim_sources += mpich_exports[1]
shim_seldom_run += [mpich_exports[0], mpich_exports[2], mpi_descriptors]

shim_units += {'mpich': files('abi.cpp', 'other_versions.cpp', 'same_values.cpp', 'variables.cpp')}
