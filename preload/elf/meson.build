elf_sources = files('executable.cpp', 'patch.cpp')
elf_dependencies = [
  # Debian's libelf.a cannot go into a shared object. We are done with libelf before any rank starts.
  dependency('libelf', include_type: 'system'),
  dependency('capstone', static: true, include_type: 'system'),
]

shim_sources += elf_sources
shim_dependencies += elf_dependencies
