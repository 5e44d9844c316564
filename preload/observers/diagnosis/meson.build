shim_sources += files(
  'backtrace.cpp',
  'crashes.cpp',
  'deadlock.cpp',
  'endless_polling.cpp',
  'stopped_ranks.cpp',
  'waits.cpp',
)
