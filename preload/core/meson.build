shim_sources += files(
  'host_usage.cpp',
  'linkage.cpp',
  'loaded_objects.cpp',
  'measure.cpp',
  'messages.cpp',
  'outside_signals.cpp',
  'per_rank.cpp',
  'progress.cpp',
  'ranks.cpp',
  'run.cpp',
  'startup.cpp',
  'stopwatch.cpp',
)
