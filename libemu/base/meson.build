libemu_sources += files('error.cpp', 'format.cpp', 'noise.cpp')
libemu_dependencies += dependency('fmt').partial_dependency(includes: true)
