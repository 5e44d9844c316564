libemu_sources += files('messages.cpp', 'request.cpp')
