shim_sources += files('blas.cpp', 'copy.cpp', 'modelled_kernel.cpp', 'real_library.cpp')
