shim_sources += files(
  'copied_images.cpp',
  'initialization.cpp',
  'loader_calls.cpp',
  'privatization.cpp',
  'relocations.cpp',
  'swapped_memory.cpp',
)
