shim_sources += files(
  'blas.cpp',
  'blas_kernel.cpp',
  'copy.cpp',
  'modelled_kernel.cpp',
  'real_library.cpp',
  'sampled_call.cpp',
  'sampled_routine.cpp',
  'saved_kernels.cpp',
  'stand_ins.cpp',
)

shim_sources += custom_target(
  'blas-routines',
  input: ['generate_routines.py', 'routines.txt'],
  output: 'routines.inc',
  command: [python, '@INPUT@', '@OUTPUT@'],
)
