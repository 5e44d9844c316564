# Each group's meson.build fills some of the tables below, and this file turns them into targets and tests.
# A table maps a name to a row, in which every key is optional unless it is marked with a star.
#
# programs: what stands for a user's code. All of it is built in this one folder, so names must differ across groups.
#   sources        in the group's folder (default: NAME.c). The last one decides the language
#   type           'shared_library', 'shared_module' or 'static_library' (default: an executable)
#   mpi            whether to link with MPICH as mpicc, mpicxx or mpifort would (default: executables only)
#   flags, link_args, dependencies, pie
#   link_with      names of libraries in earlier rows
#   optimization   (default: 2)
#
# unit_tests: C++ that is linked with libemu and Catch2, and run.
#   sources*       in the group's folder
#   under_test     sources from outside libemu
#   own_main       whether it has a main() of its own in place of Catch2's
#   link_with, link_args, dependencies, args
#   optimization   (default: 0, which compiles fastest)
#   suite          (default: 'unit')
#
# self_checks: runs of programs that check their own results.
#   ranks          if given, it runs under emurun on so many
#   program        (default: NAME)
#   options, args  of emurun, and of the program
#   mpiexec_ranks  if given, it runs under the real MPICH, which shows that it expects the right thing
#   mpiexec_args   (default: args)
#   suite          one that it is in besides its group's
#
# python_tests: the unittest module test_NAME.py.
#   apart          classes or cases that each become a test of their own, since they are slow or may skip
#   uninstrumented the same, for those that hold only in an ordinary build. They join the suite of that name
#   alone          those of the two lists that time the host's memory, so that no other test may run beside them
#   needs          the only programs to build for it, besides the launcher (default: everything)
#   timeout        in seconds (default: 300)
#   env, suite
#
# commands: any other test.
#   command*, timeout
#
# benchmarks: the script NAME.py, for `meson test --benchmark`.
#   args, timeout
groups = [
  'libemu', 'launcher', 'core', 'image', 'libc', 'bindings', 'profiles', 'observers', 'driver', 'tools', 'product',
  'support', 'benchmarks', 'validation',
]

# What the rows may refer to.

add_languages('fortran', native: false)
fortran = meson.get_compiler('fortran')
programs_folder = meson.current_build_dir()

libm = c.find_library('m')
threads = dependency('threads')
openblas = dependency('openblas', include_type: 'system')
static_openblas = [
  openblas.partial_dependency(compile_args: true, includes: true),
  c.find_library('openblas', static: true),
]
fortran_openblas = fortran.find_library('openblas')
openmp = dependency('openmp', language: 'cpp')

tables = {}
foreach group : groups
  programs = {}
  unit_tests = {}
  self_checks = {}
  python_tests = {}
  commands = {}
  benchmarks = {}
  subdir(group)
  tables += {
    group: {
      'programs': programs,
      'unit_tests': unit_tests,
      'self_checks': self_checks,
      'python_tests': python_tests,
      'commands': commands,
      'benchmarks': benchmarks,
    },
  }
endforeach

# A misspelt key would otherwise drop a run or a flag without a word.
known_keys = {
  'programs': ['sources', 'type', 'mpi', 'flags', 'link_args', 'dependencies', 'pie', 'link_with', 'optimization'],
  'unit_tests': [
    'sources', 'under_test', 'own_main', 'link_with', 'link_args', 'dependencies', 'args', 'optimization', 'suite',
  ],
  'self_checks': ['ranks', 'program', 'options', 'args', 'mpiexec_ranks', 'mpiexec_args', 'suite'],
  'python_tests': ['apart', 'uninstrumented', 'alone', 'needs', 'timeout', 'env', 'suite'],
  'commands': ['command', 'timeout'],
  'benchmarks': ['args', 'timeout'],
}
foreach group : groups
  foreach table, keys : known_keys
    foreach name, row : tables[group][table]
      foreach key : row.keys()
        assert(key in keys, f'tests/@group@/meson.build: the row @name@ of @table@ has the unknown key @key@')
      endforeach
    endforeach
  endforeach
endforeach

# Programs.

# As MPICH's compilers build: linked with MPICH, and not with the libraries behind it.
mpi_of_language = {
  'c': {'dependencies': [real_mpich_headers, libmpich], 'flags': []},
  'cpp': {
    'dependencies': [cpp.find_library(mpich_name + 'cxx', dirs: mpi_libdirs), real_mpich_headers, libmpich],
    'flags': '-Wno-cast-function-type',
  },
  'f90': {
    'dependencies': [fortran.find_library(mpich_name + 'fort', dirs: mpi_libdirs), libmpich],
    'flags': ['-I' + mpi_includedirs[0], '-w', '-fallow-argument-mismatch'],
  },
}
# Some programs go wrong on purpose, and some libraries are loaded into programs that have no sanitizer.
unsanitized = '-fno-sanitize=all'

built = {}
foreach group : groups
  foreach name, row : tables[group]['programs']
    sources = []
    foreach source : row.get('sources', [name + '.c'])
      sources += group / source
    endforeach
    libraries = []
    foreach library : row.get('link_with', [])
      libraries += built[library]
    endforeach
    type = row.get('type', 'executable')
    mpi = row.get('mpi', type == 'executable') ? mpi_of_language[sources[-1].split('.')[-1]] : {}
    flags = [unsanitized, mpi.get('flags', []), row.get('flags', [])]
    built += {
      name: build_target(
        name, sources,
        target_type: type,
        c_args: flags,
        cpp_args: flags,
        fortran_args: flags,
        link_args: [unsanitized, row.get('link_args', []), '-ldl', '-lrt'],
        link_with: libraries,
        pie: row.get('pie', get_option('b_pie')),
        dependencies: [mpi.get('dependencies', []), row.get('dependencies', [])],
        include_directories: [project_root, include_directories('../include')],
        override_options: 'optimization=@0@'.format(row.get('optimization', 2)),
      ),
    }
  endforeach
endforeach

# The manual's commands run these programs from these folders.
foreach name, folder : {
  'crashes': 'diagnosis', 'deadlocks': 'diagnosis', 'hungry': 'memory', 'large_communicators': 'examples', 'mistakes': 'mpi',
}
  run_command('mkdir', '-p', programs_folder / folder, check: true)
  run_command('ln', '-sf', '..' / name, programs_folder / folder / name, check: true)
endforeach

everything = [installed, examples, ocean, gyrokinetic, transients]
foreach name, program : built
  everything += program
endforeach
if is_disabler(cholesky)
  warning('ScaLAPACK is missing, so its test fails. Run scripts/install-packages --tests, then meson setup --reconfigure.')
else
  everything += cholesky
endif

# Tests.

# Debian 12 has Catch2 version 2, which has no library for main(); newer systems have version 3.
catch2 = dependency('catch2-with-main', required: false)
if not catch2.found()
  catch2_main = static_library('catch2-main', 'support/catch_main.cpp', dependencies: dependency('catch2'), override_options: 'optimization=0')
  catch2 = declare_dependency(link_with: catch2_main, dependencies: dependency('catch2'))
endif
catch2_headers = catch2.partial_dependency(compile_args: true, includes: true)

run_command(
  'support/name-mpich', programs_folder / 'mpich', mpi_bindir, mpi_libdirs[0],
  check: true,
)
mpiexec = find_program(programs_folder / 'mpich/mpiexec.mpich')
debian_python = find_program('/usr/bin/python3')  # the one that has Debian's NumPy and Selenium
python_environment = {'EMURUN_BUILD': meson.project_build_root(), 'PYTHONPATH': meson.current_source_dir()}

compiled = {}
foreach group : groups
  foreach name, row : tables[group]['unit_tests']
    sources = row.get('under_test', [])
    foreach source : row['sources']
      sources += files(group / source)
    endforeach
    parts = []
    foreach source : sources
      # A source is compiled once, as the first row that names it asks.
      part = group + '-' + fs.stem(source)
      if part not in compiled
        compiled += {
          part: static_library(
            part, source,
            dependencies: [libemu, catch2_headers, row.get('dependencies', [])],
            override_options: 'optimization=@0@'.format(row.get('optimization', 0)),
          ),
        }
      endif
      parts += compiled[part]
    endforeach
    foreach library : row.get('link_with', [])
      parts += built[library]
    endforeach
    program = executable(
      'test-' + name,
      link_whole: parts,
      link_args: row.get('link_args', []),
      dependencies: [libemu, row.get('own_main', false) ? [] : catch2, row.get('dependencies', [])],
    )
    test(name, program, args: row.get('args', []), suite: [group, row.get('suite', 'unit')], timeout: 300)
  endforeach

  foreach name, row : tables[group]['self_checks']
    program = built[row.get('program', name)]
    args = row.get('args', [])
    common = {'depends': everything, 'env': {'OPENBLAS_NUM_THREADS': '1'}, 'suite': [group, row.get('suite', [])]}
    assert('ranks' in row or 'mpiexec_ranks' in row, f'tests/@group@/meson.build: the row @name@ needs ranks')
    if 'ranks' in row
      test(name, emurun, args: ['-np', row['ranks'].to_string(), row.get('options', []), program, args], kwargs: common)
    endif
    if 'mpiexec_ranks' in row
      options = ['-genv', 'LD_PRELOAD', built['yield-when-idle'], '-n', row['mpiexec_ranks'].to_string()]
      test(name + ' under mpiexec', mpiexec, args: [options, program, row.get('mpiexec_args', args)], kwargs: common)
    endif
  endforeach

  foreach name, row : tables[group]['python_tests']
    needs = 'needs' in row ? [emurun] : everything
    foreach program : row.get('needs', [])
      needs += built[program]
    endforeach
    uninstrumented = row.get('uninstrumented', [])
    apart = row.get('apart', []) + uninstrumented
    # The module's own test runs whatever is not set apart, so that a new class needs no row.
    foreach part : [''] + apart
      title = part == '' ? name : f'@name@.@part@'
      test(
        title, debian_python,
        args: ['-m', 'support.run_cases', 'test_' + title, part == '' ? ['--except', apart] : []],
        depends: needs,
        env: python_environment + row.get('env', {}),
        workdir: meson.current_source_dir() / group,
        suite: [group, row.get('suite', []), part in uninstrumented ? 'uninstrumented' : []],
        is_parallel: part not in row.get('alone', []),
        timeout: row.get('timeout', 300),
      )
    endforeach
  endforeach

  foreach name, row : tables[group]['commands']
    test(name, find_program('env'), args: row['command'], depends: everything, suite: group, timeout: row.get('timeout', 300))
  endforeach

  foreach name, row : tables[group]['benchmarks']
    benchmark(
      name, debian_python,
      args: [files(group / name + '.py'), row.get('args', [])],
      depends: everything,
      env: python_environment,
      verbose: true,
      timeout: row.get('timeout', 3600),
    )
  endforeach
endforeach
