skeleton = static_library('skeleton', 'skeleton.c', dependencies: [real_mpich_headers, meson.get_compiler('c').find_library('m')])

examples = []
foreach name : ['transposition', 'halo', 'allreduce']
  examples += executable(
    name, name + '.c',
    link_with: skeleton,
    dependencies: real_mpi,
  )
endforeach

# Debian's library package has no unversioned name for the linker to find.
# Unlike Meson's own checks, this one is made again at each --reconfigure.
cholesky = disabler()
foreach scalapack : ['libscalapack-mpich.so', 'libscalapack-mpich.so.2.2']
  if run_command(meson.get_compiler('c').cmd_array(), '-print-file-name=' + scalapack, check: true).stdout().startswith('/')
    cholesky = executable(
      'cholesky', 'cholesky.c',
      link_args: ['-l:' + scalapack, '-lm'],
      dependencies: real_mpi,
    )
    break
  endif
endforeach

ocean = executable('ocean', 'ocean.c', dependencies: real_mpi)

gyrokinetic = executable(
  'gyrokinetic', 'gyrokinetic.c',
  link_with: skeleton,
  include_directories: '../include',
  dependencies: real_mpi,
)

transients = executable(
  'transients', 'transients.c',
  link_with: skeleton,
  include_directories: '../include',
  dependencies: real_mpi,
)
