# Finds the MPI that is installed, if any. emucalib measures it, and the tests compare with it if it is MPICH.
c = meson.get_compiler('c')
wanted_mpi = get_option('mpi')
mpi_packages = {'auto': ['mpich', 'ompi-c'], 'mpich': ['mpich'], 'openmpi': ['ompi-c'], 'none': []}

real_mpi = dependency('', required: false)
mpi_libdirs = []
foreach package : mpi_packages.get(wanted_mpi, [])
  real_mpi = dependency(package, method: 'pkg-config', required: false, include_type: 'system')
  if real_mpi.found()
    mpi_libdirs = [real_mpi.get_variable('libdir')]
    mpi_includedirs = [real_mpi.get_variable('includedir')]
    mpi_bindir = real_mpi.get_variable('prefix') / 'bin'
    break
  endif
endforeach

if not real_mpi.found() and wanted_mpi != 'none'
  mpicc = find_program(wanted_mpi in mpi_packages ? 'mpicc' : wanted_mpi, required: wanted_mpi != 'auto')
  shown = mpicc.found() ? run_command(mpicc, '-show', check: wanted_mpi != 'auto').stdout() : ''
  mpi_includedirs = []
  mpi_compile_args = []
  mpi_link_args = []
  previous = ''
  foreach word : shown.replace('"', '').split()
    if word.startswith('-I')
      mpi_includedirs += word.substring(2)
      mpi_compile_args += '-isystem' + word.substring(2)
    elif previous == '-Xlinker'
      mpi_link_args += '-Wl,' + word
    elif word.startswith('-L') or word.startswith('-l') or word.startswith('-Wl,') or word == '-pthread'
      mpi_link_args += word
      mpi_libdirs += word.startswith('-L') ? word.substring(2) : []
    endif
    previous = word
  endforeach
  if mpi_link_args.length() > 0
    real_mpi = declare_dependency(compile_args: mpi_compile_args, link_args: mpi_link_args)
    mpi_bindir = fs.parent(mpicc.full_path())
  endif
endif

has_mpich = real_mpi.found() and c.has_header_symbol('mpi.h', 'MPICH_VERSION', dependencies: real_mpi)
assert(real_mpi.found() or wanted_mpi in ['auto', 'none'], f'-Dmpi=@wanted_mpi@: no such MPI was found')
assert(
  wanted_mpi not in ['mpich', 'openmpi'] or has_mpich == (wanted_mpi == 'mpich'),
  f'-Dmpi=@wanted_mpi@: pkg-config does not know it, and the mpicc on PATH is of another MPI. Give the path of its mpicc.',
)
assert(has_mpich or not get_option('tests'), 'The tests need MPICH. Install it, or configure with -Dtests=false.')

# The files of MPICH's libraries for Fortran and C++, where it has them.
mpich_bindings = {}
if has_mpich
  # MPICH's own build calls its libraries libmpi, libmpicxx and libmpifort. On Debian those names may be Open MPI's.
  mpich_name = 'mpi'
  foreach folder : mpi_libdirs
    mpich_name = fs.exists(folder / 'libmpichfort.so') ? 'mpich' : mpich_name
  endforeach
  foreach folder : mpi_libdirs
    foreach part : ['fort', 'cxx']
      file = folder / f'lib@mpich_name@@part@.so'
      mpich_bindings += fs.exists(file) ? {part: file} : {}
    endforeach
  endforeach
  # As its compilers link: without the libraries behind it, which need not be installed for linking.
  libmpich = c.find_library(mpich_name, dirs: mpi_libdirs, required: false)
  libmpich = libmpich.found() ? libmpich : real_mpi.partial_dependency(link_args: true)
  real_mpich_headers = real_mpi.partial_dependency(compile_args: true, includes: true)
  real_mpi = declare_dependency(dependencies: [real_mpich_headers, libmpich])
endif
