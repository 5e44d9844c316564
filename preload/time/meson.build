shim_sources += files('clocks.cpp')
