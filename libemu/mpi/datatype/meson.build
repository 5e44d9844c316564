libemu_sources += files('buffer.cpp', 'datatype.cpp', 'op.cpp', 'payload.cpp')
