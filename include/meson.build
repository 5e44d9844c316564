install_headers('emu.h', 'emu.f90', subdir: 'emurun')
