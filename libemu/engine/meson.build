libemu_sources += files('context.cpp', 'engine.cpp', 'event_queue.cpp', 'shared_cores.cpp', 'stacks.cpp')
libemu_dependencies += cpp.find_library('boost_context', static: true, has_headers: 'boost/context/fiber.hpp')
