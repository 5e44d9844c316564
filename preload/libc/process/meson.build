shim_sources += files(
  'children.cpp',
  'environment.cpp',
  'exec.cpp',
  'exit_handlers.cpp',
  'file_system.cpp',
  'floating_point.cpp',
  'identity.cpp',
  'locale.cpp',
  'options.cpp',
  'random.cpp',
  'signals.cpp',
  'static_results.cpp',
)
