shim_sources += files(
  'calls.cpp',
  'expression.cpp',
  'folds.cpp',
  'names.cpp',
  'profiles.cpp',
  'signature.cpp',
  'hpl/binary.cpp',
  'hpl/broadcast.cpp',
  'hpl/driver.cpp',
  'hpl/hpl.cpp',
  'hpl/memory.cpp',
  'hpl/pivots.cpp',
  'hpl/sampled.cpp',
  'hpl/skipped.cpp',
  'hpl/steps.cpp',
)
shim_sources += shipped_profiles
