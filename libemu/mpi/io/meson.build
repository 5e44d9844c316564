libemu_sources += files('file.cpp', 'storage.cpp', 'view.cpp')
