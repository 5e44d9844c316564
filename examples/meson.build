skeleton = static_library('skeleton', 'skeleton.c', dependencies: [mpich_headers, meson.get_compiler('c').find_library('m')])

examples = []
foreach name : ['transposition', 'halo', 'allreduce']
  examples += executable(
    name, name + '.c',
    link_with: skeleton,
    dependencies: [mpich_headers, meson.get_compiler('c').find_library('mpich')],
  )
endforeach

# Debian's library package has no unversioned name for the linker to find.
cholesky = disabler()
foreach scalapack : ['-lscalapack-mpich', '-l:libscalapack-mpich.so.2.2']
  if meson.get_compiler('c').has_link_argument(scalapack)
    cholesky = executable(
      'cholesky', 'cholesky.c',
      link_args: [scalapack, '-lm'],
      dependencies: [mpich_headers, meson.get_compiler('c').find_library('mpich')],
    )
    break
  endif
endforeach

ocean = executable('ocean', 'ocean.c', dependencies: [mpich_headers, meson.get_compiler('c').find_library('mpich')])

gyrokinetic = executable(
  'gyrokinetic', 'gyrokinetic.c',
  link_with: skeleton,
  include_directories: '../include',
  dependencies: [mpich_headers, meson.get_compiler('c').find_library('mpich')],
)

transients = executable(
  'transients', 'transients.c',
  link_with: skeleton,
  include_directories: '../include',
  dependencies: [mpich_headers, meson.get_compiler('c').find_library('mpich')],
)
