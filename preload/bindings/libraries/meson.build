# The libraries that the loader finds in place of the real ones. Their functions are the shim's, which is preloaded.
stand_ins = []
stand_in_options = {
  'include_directories': project_root,
  'install': true,
  'install_dir': get_option('libdir') / 'emurun/libraries',
}

foreach abi, row : {
  'mpich': ['mpich', '12', []],
  'openmpi': ['mpi', '40', ['openmpi.c', 'openmpi_cxx.c']],
  'standard': ['mpi_abi', '1', []],
}
  source = custom_target(
    input: mpi_entries[0],
    output: abi + '.cpp',
    command: [generate_mpi_library, abi, '@INPUT@', '@OUTPUT@'],
    depend_files: mpi_generator_inputs,
  )
  stand_ins += shared_module(
    '@0@.so'.format(row[0]), source, row[2],
    name_suffix: row[1],
    cpp_args: seldom_run,
    dependencies: [libemu.partial_dependency(includes: true, compile_args: true), mpich_headers],
    link_args: ['-Wl,-z,now', '-Wl,-soname,lib@0@.so.@1@'.format(row[0], row[1])],
    link_language: 'c',
    kwargs: stand_in_options,
  )
endforeach

own_open_mpi = stand_ins[1]
stand_ins += shared_module(
  'mpi_mpifh.so',
  custom_target(
    output: 'fortran.c',
    command: [generate_fortran_library, '@OUTPUT@'],
    depend_files: [mpi_generator_inputs, 'fortran_by_hand.inc', 'fortran_2008.inc'],
  ),
  name_suffix: '40',
  c_args: '-O1',
  # Bound at once, its tables are read-only, and so not among the variables that each rank has.
  link_args: ['-Wl,-z,now', '-Wl,-z,relro', '-Wl,-soname,libmpi_mpifh.so.40', own_open_mpi.full_path()],
  link_depends: own_open_mpi,
  kwargs: stand_in_options,
)

subdir('absent')

# What our own MPI programs and recorders are built with, for each ABI. They import MPI weakly, so they link and load
# with a library of any age. So that they run under the real MPICH too, they ask for it by its name if there is one.
weak_mpi = declare_dependency(compile_args: '-DEMU_WEAK_MPI')
# Bound at once, the table of imports is read-only, and so not among the variables that each rank has.
own_link_args = ['-Wl,-z,now', '-Wl,-z,relro', '-Wl,--no-as-needed', '-Wl,--allow-shlib-undefined']
own_mpi = {}
foreach abi, library : {'mpich': absent_mpi, 'openmpi': own_open_mpi, 'standard': stand_ins[2]}
  is_real = abi == 'mpich' and has_mpich
  own_mpi += {
    abi: {
      'dependencies': [abi_headers[abi], weak_mpi, is_real ? libmpich : []],
      'link_args': [own_link_args, is_real ? [] : library.full_path()],
      'link_depends': library,
    },
  }
endforeach

# A recorder serves the programs of one ABI, whatever the age of their library.
# MPICH's has many names, so that recorder asks for none and takes the one that the program has loaded.
any_mpich = {'dependencies': [mpich_headers, weak_mpi], 'link_args': own_link_args}
recorders = []
foreach abi, name : {'mpich': 'emu-record', 'openmpi': 'emu-record-openmpi', 'standard': 'emu-record-standard'}
  mpi_options = abi == 'mpich' ? any_mpich : own_mpi[abi]
  recorders += shared_module(
    name, recorder_sources,
    c_args: ['-D_GNU_SOURCE', abi == 'openmpi' ? '-DFOR_OPEN_MPI' : []],
    gnu_symbol_visibility: 'hidden',
    kwargs: stand_in_options + mpi_options + {'dependencies': [mpi_options['dependencies'], loaded_later]},
  )
endforeach

stand_ins += shared_module('emu-intel', 'intel.c', link_args: ['-Wl,-z,now', '-Wl,-z,relro'], kwargs: stand_in_options)

# MPICH's own build and its relatives use other names than Debian does. Each of these empty libraries bears one
# such name and needs the library that has the code: our stand-in, or the bindings of the MPICH that was found.
# Where there is no alias, a program finds its own library.
# Cray's names end in the compiler's.
gnu_endings = ['_gnu', '_gnu_91', '_gnu_103', '_gnu_112', '_gnu_123']
aliases = {}
foreach ending : ['', '_amd', '_aocc', '_cray', '_intel', '_nvidia'] + gnu_endings
  aliases += {'mpi' + ending: stand_ins[0].full_path()}
endforeach
# Only gfortran's programs can use the system's library.
foreach part, endings : {'fort': [''] + gnu_endings, 'cxx': ['']}
  real = mpich_bindings.get(part, '')
  foreach ending : real == '' ? [] : endings
    # An alias with the name of the real library would hide it.
    if mpich_name != 'mpi' or ending != ''
      aliases += {f'mpi@part@@ending@': real}
    endif
  endforeach
endforeach
foreach name, target : aliases
  stand_ins += shared_module(
    name, 'empty.c',
    name_suffix: 'so.12',
    link_args: ['-Wl,--no-as-needed', target, f'-Wl,-soname,lib@name@.so.12'],
    link_depends: stand_ins[0],
    kwargs: stand_in_options,
  )
endforeach

# Open MPI 6 keeps its code in a second library, which programs name too. The real one would bring network drivers.
stand_ins += shared_module(
  'open_mpi.so', 'empty.c',
  name_suffix: '40',
  link_args: ['-Wl,--no-as-needed', own_open_mpi.full_path(), '-Wl,-soname,libopen_mpi.so.40'],
  link_depends: own_open_mpi,
  kwargs: stand_in_options,
)

# The launcher looks for them beside the shim, as they are once installed.
run_command('ln', '-sfn', 'bindings/libraries', meson.project_build_root() / 'preload/libraries', check: true)
