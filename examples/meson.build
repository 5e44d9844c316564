skeleton = static_library('skeleton', 'skeleton.c', dependencies: [mpich_headers, meson.get_compiler('c').find_library('m')])

examples = []
foreach name : ['transposition', 'halo', 'allreduce']
  examples += executable(
    name, name + '.c',
    link_with: skeleton,
    dependencies: [mpich_headers, meson.get_compiler('c').find_library('mpich')],
  )
endforeach
