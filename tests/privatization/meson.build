libraries = {}
foreach place : ['linked', 'opened']
  libraries += {
    place: shared_library(
      place, 'library.cpp',
      cpp_args: ['-DPLACE="@0@"'.format(place), '-DENTRY=@0@_probe'.format(place)],
      include_directories: project_root,
    ),
  }
endforeach

test(
  'privatization', python,
  args: ['-m', 'unittest', 'test_privatization'],
  depends: [
    emurun, shim, yield_when_idle, libraries['opened'],
    executable('variables', 'variables.cpp', link_with: libraries['linked'], kwargs: mpi_cpp_program),
    executable('variables-no-pie', 'variables.cpp', link_with: libraries['linked'], link_args: '-no-pie', kwargs: mpi_cpp_program),
    executable('ring-small', 'ring.c', c_args: '-DVARIABLES=1024', kwargs: mpi_program),
    executable('ring-large', 'ring.c', c_args: '-DVARIABLES=(64<<20)', kwargs: mpi_program),
  ],
  env: end_to_end_environment,
  workdir: meson.current_source_dir(),
  suite: 'isolation',
  timeout: 300,
)
