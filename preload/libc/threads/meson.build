shim_sources += files(
  'callers.cpp',
  'cores.cpp',
  'interruption.cpp',
  'keys.cpp',
  'parking.cpp',
  'thread_time.cpp',
  'threads.cpp',
)
