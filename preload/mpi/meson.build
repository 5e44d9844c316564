# Each of these ends by including the exports that are generated for it.
mpi_bindings = [
  'collectives.cpp',
  'communicators.cpp',
  'completion.cpp',
  'datatypes.cpp',
  'environment.cpp',
  'point_to_point.cpp',
  'unsupported.cpp',
]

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
  input: ['generate_bindings.py', 'functions.txt', mpi_prototypes, mpi_bindings],
  output: mpi_export_files,
  command: [python, '@INPUT0@', '@INPUT1@', '@INPUT2@', '@OUTDIR@', files(mpi_bindings)],
)
shim_sources += files(mpi_bindings) + files('abi_variables.cpp', 'errors.cpp', 'fingerprint.cpp', 'handles.cpp')
