shim_sources += files('clocks.cpp', 'rank_time.cpp', 'sleeps.cpp', 'time.cpp', 'timed_waits.cpp', 'timers.cpp')
