emureplay = executable(
  'emureplay',
  'play/collectives.c', 'play/constructors.c', 'play/fields.c', 'play/main.c', 'play/reader.c',
  'play/recording.c', 'play/script.c', 'play/simgrid.c', 'play/sites.c',
  c_args: '-D_GNU_SOURCE',
  export_dynamic: true,
  include_directories: project_root,
  gnu_symbol_visibility: 'hidden',
  install: true,
  dependencies: [mpich_headers, weak_mpi],
  # Only such a program has its weak imports bound when it is loaded.
  pie: true,
  # It runs only under emurun, whose LD_LIBRARY_PATH comes before a DT_RUNPATH.
  link_args: [own_link_args, absent_mpi.full_path(), '-Wl,--enable-new-dtags'],
  link_depends: absent_mpi,
  build_rpath: '$ORIGIN/../preload/bindings/libraries/absent',
  install_rpath: '$ORIGIN' / run_command(
    relative_path, get_option('prefix') / absent_mpi_folder, get_option('prefix') / get_option('bindir'),
    check: true,
  ).stdout(),
)

# Meson puts the folder of a library that a test depends on into LD_LIBRARY_PATH, where the stand-ins would hide MPI.
built_recorders = custom_target(output: 'recorders.stamp', command: ['touch', '@OUTPUT@'], depends: recorders)
replay_tools = [built_recorders, emurecord, emureplay]

# The manual names this place for both tools.
run_command('ln', '-sfn', '../launcher/emurecord', meson.current_build_dir() / 'emurecord', check: true)
