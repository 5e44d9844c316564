shim_sources += custom_target(
  'blas-routines',
  input: ['generate_routines.py', 'routines.txt'],
  output: 'routines.inc',
  command: [python, '@INPUT@', '@OUTPUT@'],
)
