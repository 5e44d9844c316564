elf_sources = files('executable.cpp', 'patch.cpp')
elf_dependencies = [
  libelf,
  dependency('capstone', static: true, include_type: 'system'),
]

shim_sources += [elf_sources, files('intercept.cpp')]
shim_dependencies += elf_dependencies
