# What the launcher and the shim both need, compiled once.
nlohmann_json = dependency('nlohmann_json')
# Debian's libelf.a cannot go into a shared object. We are done with libelf before any rank starts.
libelf = dependency('libelf', include_type: 'system')
run_records = declare_dependency(
  link_with: static_library(
    'run-records', 'program.cpp', 'settings.cpp', 'summary.cpp', 'whole_file.cpp',
    dependencies: [libemu.partial_dependency(includes: true), libelf, nlohmann_json],
    include_directories: project_root,
    gnu_symbol_visibility: 'inlineshidden',
    pic: true,
  ),
)
shim_dependencies += run_records

emurun = executable(
  'emurun', 'main.cpp', 'launch.cpp', 'mpiexec_flags.cpp', 'options.cpp', 'wrapper.cpp', shipped_profiles,
  dependencies: [run_records, libemu, dependency('CLI11')],
  cpp_args: [
    '-DEMURUN_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DEMURUN_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  ],
  # It runs for a millisecond, and CLI11 is slow to optimize.
  override_options: 'optimization=0',
  install: true,
)

# Meson builds a target only in its own folder; this link gives it the short name build/emurun.
run_command('ln', '-sfn', 'preload/launcher/emurun', meson.project_build_root() / 'emurun', check: true)
