shim_sources += files('exit_handlers.cpp')
