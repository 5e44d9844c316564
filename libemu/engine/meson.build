libemu_sources += files('context.cpp', 'engine.cpp', 'event_queue.cpp', 'shared_cores.cpp', 'stacks.cpp')
