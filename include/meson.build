install_headers('emu.h', 'emu.f90', subdir: 'emurun')

import('pkgconfig').generate(
  name: 'emurun',
  description: 'Annotations for MPI programs that emurun emulates',
  subdirs: 'emurun',
  # dlsym() is in libc itself since glibc 2.34; clusters often have an older one.
  libraries: '-ldl',
  variables: ['fortran_module=${includedir}/emurun/emu.f90'],
)
