# -B, or their imports would write into the source tree.
mpi_generator = [python, '-B']
mpi_generator_inputs = files(
  'function_table.py', 'generate_library.py', 'prototypes.py', 'constants.txt', 'extensions.txt',
  '../mpi/functions.txt', '../mpi/prototypes.txt', '../mpi/parameters.txt',
)
generate_fortran_library = [mpi_generator, files('generate_fortran.py')]
generate_mpi_library = [mpi_generator, files('generate_library.py')]

# Our own mpi.h for each ABI, so that nothing here depends on the MPI that is installed. Written while configuring,
# they are there before anything compiles. The further files are named so that a change to one configures again.
run_command(
  mpi_generator, files('generate_header.py'), meson.current_build_dir(), files('generate_exports.py'), mpi_generator_inputs,
  check: true,
)
abi_headers = {}
foreach abi : ['mpich', 'openmpi', 'standard']
  # As a system folder, it would come after the site's MPI in CFLAGS or CPATH.
  abi_headers += {abi: declare_dependency(compile_args: '-I' + meson.current_build_dir() / abi)}
endforeach
mpich_headers = abi_headers['mpich']

mpi_entries = custom_target(
  'mpi-entries',
  output: ['entries.txt', 'unsupported.unit.cpp', 'messages.unit.cpp', 'objects.unit.cpp'],
  command: [
    mpi_generator, files('generate_exports.py'), '@OUTPUT0@', '@OUTPUT1@',
    '--unit', '@OUTPUT2@', mpi_families['messages'],
    '--unit', '@OUTPUT3@', mpi_families['objects'], files('native.inc', 'language_hooks.inc'),
  ],
  depend_files: mpi_generator_inputs,
)

shim_sources += mpi_entries[2]
shim_seldom_run += [mpi_entries[1], mpi_entries[3], mpi_descriptors]

shim_units += {'abi': files('adoption.cpp', '../translated/look_ups.cpp', '../mpich/variables.cpp')}
