libemu_sources += files('arrays.cpp', 'buffer.cpp', 'datatype.cpp', 'external32.cpp', 'op.cpp', 'payload.cpp')
