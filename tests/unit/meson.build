# Debian 12 has Catch2 version 2, which has no library for main(); newer systems have version 3.
catch2 = dependency('catch2-with-main', required: false)
if not catch2.found()
  catch2_main = static_library('catch2-main', 'catch_main.cpp', override_options: 'optimization=0')
  catch2 = declare_dependency(link_with: catch2_main, dependencies: dependency('catch2'))
endif

# Each folder adds `'name': {'sources': [...], 'dependencies': [...]}`, the latter optional.
unit_suites = {}

subdir('engine')
subdir('platform')
subdir('net')
subdir('memory')
subdir('mpi')
subdir('elf')

foreach name, suite : unit_suites
  program = executable(
    'test-' + name, suite['sources'],
    dependencies: [libemu, catch2, suite.get('dependencies', [])],
    override_options: 'optimization=0',
  )
  test(name, program, suite: 'unit', timeout: 300)
endforeach
