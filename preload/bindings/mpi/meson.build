# These sources define the table's functions. abi/ compiles each family together with its entries.
mpi_families = {
  'messages': files(
    'p2p/completion.cpp', 'p2p/generalized.cpp', 'p2p/matched.cpp', 'p2p/persistent.cpp', 'p2p/point_to_point.cpp',
    'p2p/statuses.cpp', 'datatype/datatypes.cpp', 'datatype/packing.cpp', 'coll/collectives.cpp', 'coll/ops.cpp',
    'comm/communicators.cpp', 'environment/environment.cpp',
  ),
  'objects': files(
    'objects/attributes.cpp', 'objects/error_handlers.cpp', 'objects/info.cpp', 'objects/names.cpp',
    'objects/window_records.cpp', 'comm/groups.cpp', 'comm/topologies.cpp',
    'dynamic/ports.cpp', 'dynamic/sockets.cpp', 'dynamic/spawning.cpp',
    'rma/one_sided.cpp', 'rma/windows.cpp', 'io/files.cpp', 'environment/tools.cpp',
    'objects/session_records.cpp', 'environment/sessions.cpp', 'p2p/buffered.cpp', 'p2p/partitioned.cpp',
  ),
}

shim_units += {
  'mpi-handles': files(
    'bad_handles.cpp', 'calls.cpp', 'errors.cpp', 'handles.cpp', 'polls.cpp', 'stops.cpp',
    'entry/serve.cpp',
  ),
}

mpi_descriptors = custom_target(
  input: ['../abi/function_table.py', 'functions.txt'],
  output: 'descriptors.inc',
  command: [python, '@INPUT@', '@OUTPUT@'],
)
shim_sources += mpi_descriptors
