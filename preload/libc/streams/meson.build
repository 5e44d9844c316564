shim_sources += files('descriptors.cpp', 'interposed.cpp', 'lines.cpp', 'stdio_state.cpp', 'streams.cpp')
