# -B, or their imports would write into the source tree.
mpi_generator = [python, '-B']
mpi_generator_inputs = files(
  'function_table.py', 'generate_library.py', 'prototypes.py', 'constants.txt', 'extensions.txt',
  '../mpi/functions.txt', '../mpi/newer_functions.h', '../mpi/parameters.txt',
)
generate_fortran_library = [mpi_generator, files('generate_fortran.py')]
generate_mpi_library = [mpi_generator, files('generate_library.py')]

mpi_prototypes = custom_target(
  input: 'header.h',
  output: 'header.i',
  command: [cpp.cmd_array(), '-E', '-P', '-w', '-I' + mpich.get_variable('includedir'), '@INPUT@', '-o', '@OUTPUT@'],
)

generate_standard_header = [mpi_generator, files('generate_header.py')]

mpi_entries = custom_target(
  'mpi-entries',
  input: mpi_prototypes,
  output: ['entries.txt', 'unsupported.unit.cpp', 'messages.unit.cpp', 'objects.unit.cpp'],
  command: [
    mpi_generator, files('generate_exports.py'), '@INPUT@', '@OUTPUT0@', '@OUTPUT1@',
    '--unit', '@OUTPUT2@', mpi_families['messages'],
    '--unit', '@OUTPUT3@', mpi_families['objects'], files('native.inc', 'language_hooks.inc'),
  ],
  depend_files: mpi_generator_inputs,
)

shim_sources += mpi_entries[2]
shim_seldom_run += [mpi_entries[1], mpi_entries[3], mpi_descriptors]

shim_units += {'abi': files('adoption.cpp', '../translated/look_ups.cpp', '../mpich/variables.cpp')}
