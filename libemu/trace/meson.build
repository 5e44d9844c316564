libemu_sources += files('files.cpp', 'rank_times.cpp', 'traffic.cpp', 'writers.cpp')
libemu_dependencies += dependency('nlohmann_json')
