replay_options = {
  'c_args': '-D_GNU_SOURCE',
  'dependencies': [mpich_headers, libmpich],
  'include_directories': project_root,
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}

# A recorder serves the programs of one library.
recorder_options = {'emu-record': replay_options}
open_mpi = dependency('ompi-c', required: false, include_type: 'system')
if open_mpi.found()
  recorder_options += {
    'emu-record-openmpi': replay_options + {'dependencies': open_mpi, 'c_args': ['-D_GNU_SOURCE', '-DFOR_OPEN_MPI']},
  }
endif

recorder_sources = files(
  'record/clock.c', 'record/collectives.c', 'record/communicators.c', 'record/file.c', 'record/messages.c',
  'record/refusals.c', 'record/requests.c',
)
# Bound at once, the table of imports is read-only, and so not among the variables that each rank has.
recorder_link_args = ['-Wl,-z,now', '-Wl,-z,relro']
recorders = []
foreach name, options : recorder_options
  recorders += shared_module(
    name, recorder_sources,
    link_args: recorder_link_args,
    install_dir: get_option('libdir') / 'emurun/libraries',
    kwargs: options,
  )
endforeach

emureplay = executable(
  'emureplay',
  'play/collectives.c', 'play/constructors.c', 'play/fields.c', 'play/main.c', 'play/reader.c',
  'play/recording.c', 'play/script.c', 'play/simgrid.c',
  link_args: ['-Wl,-z,now', '-Wl,-z,relro'],
  export_dynamic: true,
  kwargs: replay_options,
)

# The manual names this place for both tools.
run_command('ln', '-sfn', '../launcher/emurecord', meson.current_build_dir() / 'emurecord', check: true)
