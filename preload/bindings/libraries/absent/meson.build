# An empty library with the name that most of MPICH's family has. With it, emureplay can print its help without any MPI.
absent_mpi_folder = get_option('libdir') / 'emurun/absent'
absent_mpi = shared_module(
  'mpi', '../empty.c',
  name_suffix: 'so.12',
  link_args: '-Wl,-soname,libmpi.so.12',
  install: true,
  install_dir: absent_mpi_folder,
)
