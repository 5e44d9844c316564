libemu_sources += files('long_queue.cpp', 'messages.cpp', 'request.cpp')
