# Debian's libelf.a cannot go into a shared object. We are done with libelf before any rank starts.
libelf = dependency('libelf', include_type: 'system')

# The sources of each unit are compiled together; see scripts/join-sources.
launcher_units = {}
foreach name, sources : {
  # What the shim needs too.
  'records': files(
    'descendants.cpp', 'dry_run.cpp', 'error_report.cpp', 'handover.cpp', 'outputs.cpp', 'program.cpp', 'rank_variables.cpp',
    'run_spec.cpp', 'settings.cpp',
    'summary.cpp', 'wrapped_ranks.cpp',
  ),
  'emurun': files(
    'applications.cpp', 'gathering.cpp', 'main.cpp', 'mca_parameters.cpp', 'mpiexec_flags.cpp', 'options.cpp',
    'placement_flags.cpp', 'resolve.cpp', 'wrapper.cpp',
  ),
}
  launcher_units += {name: configure_file(output: name + '.unit.cpp', command: [join_sources, '@OUTPUT@', sources])}
endforeach

run_records = declare_dependency(
  link_with: static_library(
    'run-records', launcher_units['records'],
    cpp_args: seldom_run,
    dependencies: [libemu.partial_dependency(includes: true), libelf, nlohmann_json],
    include_directories: project_root,
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  ),
)

emurun = executable(
  'emurun', launcher_units['emurun'], 'launch.cpp', shipped_profiles,
  dependencies: [run_records, libemu, dependency('CLI11')],
  cpp_args: [
    '-g0',
    '-DEMURUN_LIBDIR_FROM_BINDIR="@0@"'.format(
      run_command(relative_path, get_option('prefix') / get_option('libdir'), get_option('prefix') / get_option('bindir'), check: true).stdout(),
    ),
  ],
  # It runs for a millisecond, and CLI11 is slow to optimize.
  override_options: 'optimization=0',
  install: true,
)

emurecord = executable(
  'emurecord', 'emurecord.cpp',
  objects: emurun.extract_objects('launch.cpp'),
  dependencies: [run_records, libemu],
  install: true,
)

# Meson builds a target only in its own folder; these links give the short names build/emurun and build/emurecord.
foreach name : ['emurun', 'emurecord']
  run_command('ln', '-sfn', 'launcher' / name, meson.project_build_root() / name, check: true)
endforeach
