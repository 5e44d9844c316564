replay_options = {'include_directories': project_root, 'gnu_symbol_visibility': 'hidden', 'install': true}

# A recorder serves the programs of one ABI, whatever the age of their library.
recorders = []
foreach abi, row : {
  'mpich': ['emu-record', []],
  'openmpi': ['emu-record-openmpi', '-DFOR_OPEN_MPI'],
  'standard': ['emu-record-standard', []],
}
  recorders += shared_module(
    row[0],
    'record/clock.c', 'record/collectives.c', 'record/communicators.c', 'record/file.c', 'record/messages.c',
    'record/refusals.c', 'record/requests.c',
    c_args: ['-D_GNU_SOURCE', '-DEMU_WEAK_MPI', row[1]],
    install_dir: get_option('libdir') / 'emurun/libraries',
    kwargs: replay_options + own_mpi[abi],
  )
  # The launcher looks for them among the stand-ins, as they are once installed.
  run_command(
    'ln', '-sf', '../../../replay/lib@0@.so'.format(row[0]), meson.project_build_root() / 'preload/bindings/libraries',
    check: true,
  )
endforeach

emureplay = executable(
  'emureplay',
  'play/collectives.c', 'play/constructors.c', 'play/fields.c', 'play/main.c', 'play/reader.c',
  'play/recording.c', 'play/script.c', 'play/simgrid.c',
  c_args: '-D_GNU_SOURCE',
  export_dynamic: true,
  kwargs: replay_options + own_mpi['mpich'],
)

replay_tools = [recorders, emurecord, emureplay]

# The manual names this place for both tools.
run_command('ln', '-sfn', '../launcher/emurecord', meson.current_build_dir() / 'emurecord', check: true)
