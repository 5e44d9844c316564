# Each of these ends by including the exports that are generated for it.
mpi_families = {
  'mpi-messages': files(
    'environment.cpp', 'unsupported.cpp', 'p2p/completion.cpp', 'p2p/generalized.cpp', 'p2p/matched.cpp',
    'p2p/persistent.cpp', 'p2p/point_to_point.cpp', 'p2p/statuses.cpp', 'datatype/datatypes.cpp', 'datatype/packing.cpp',
    'coll/collectives.cpp', 'coll/ops.cpp',
  ),
  'mpi-objects': files(
    'objects/attributes.cpp', 'objects/error_handlers.cpp', 'objects/info.cpp', 'objects/names.cpp', 'objects/tools.cpp',
    'comm/communicators.cpp', 'comm/groups.cpp', 'comm/topologies.cpp', 'rma/one_sided.cpp', 'rma/windows.cpp',
    'io/files.cpp',
  ),
}
mpi_bindings = mpi_families['mpi-messages'] + mpi_families['mpi-objects']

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
shim_units += mpi_families + {
  'mpi-handles': files('bad_handles.cpp', 'errors.cpp', 'fingerprint.cpp', 'handles.cpp', 'p2p/arguments.cpp'),
  'mpi-abi': files('abi_variables.cpp', 'other_versions.cpp'),
}
