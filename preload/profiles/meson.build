shim_sources += files(
  'profiles.cpp',
  'hpl/binary.cpp',
  'hpl/broadcast.cpp',
  'hpl/driver.cpp',
  'hpl/hpl.cpp',
  'hpl/memory.cpp',
  'hpl/pivots.cpp',
  'hpl/skipped.cpp',
)
