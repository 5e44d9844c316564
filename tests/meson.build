subdir('unit')
subdir('hpl')

# As mpicc builds: linked with MPICH, and not with the libraries behind it.
mpi_program = {
  'dependencies': [mpich_headers, meson.get_compiler('c').find_library('mpich')],
  'include_directories': project_root,
}
add_languages('fortran', native: false)
mpi_cpp_program = mpi_program + {
  'dependencies': [cpp.find_library('mpichcxx'), mpi_program['dependencies']],
  'cpp_args': '-Wno-cast-function-type',
}
mpi_fortran_program = {
  'dependencies': [meson.get_compiler('fortran').find_library('mpichfort'), mpi_program['dependencies'][1]],
  'fortran_args': ['-I' + mpich.get_variable('includedir'), '-w', '-fallow-argument-mismatch'],
}
mpiexec = find_program('mpiexec.mpich')
mpiexec_options = ['-genv', 'LD_PRELOAD', yield_when_idle]

subdir('mpi')
subdir('memory')
subdir('privatization')
subdir('process')
subdir('streams')
subdir('threads')
subdir('time')
subdir('diagnosis')
subdir('blas')
subdir('annotations')
subdir('objects')
subdir('comm')
subdir('datatype')
subdir('properties')
subdir('coll')
subdir('rma')
subdir('io')
subdir('launch')
subdir('install')
subdir('simgrid')
subdir('mpich')
subdir('examples')
subdir('cores')
subdir('counts')
subdir('profiles')
subdir('advice')
subdir('trace')
subdir('validation')
subdir('calib')
subdir('report')
subdir('sweep')
subdir('tune')
subdir('replay')
subdir('input')
subdir('endings')
subdir('mpiexec')
subdir('manual')
