# Each of these ends by including the exports that are generated for it.
mpi_bindings = files('environment.cpp', 'unsupported.cpp')

subdir('objects')
subdir('datatype')
subdir('p2p')
subdir('comm')
subdir('coll')
subdir('rma')
subdir('io')

mpi_prototypes = custom_target(
  input: 'abi.h',
  output: 'abi.i',
  command: [cpp.cmd_array(), '-E', '-P', '-I' + mpich.get_variable('includedir'), '@INPUT@', '-o', '@OUTPUT@'],
)

mpi_export_files = []
foreach source : mpi_bindings
  mpi_export_files += import('fs').stem(source) + '.exports.inc'
endforeach

shim_sources += custom_target(
  'mpi-exports',
  input: ['generate_bindings.py', 'functions.txt', 'newer_functions.txt', mpi_prototypes, mpi_bindings],
  output: mpi_export_files,
  command: [python, '@INPUT0@', '@INPUT1@', '@INPUT2@', '@INPUT3@', '@OUTDIR@', mpi_bindings],
)
shim_sources += mpi_bindings + files('abi_variables.cpp', 'bad_handles.cpp', 'errors.cpp', 'fingerprint.cpp', 'handles.cpp', 'other_versions.cpp')
