subdir('unit')
subdir('hpl')

# As mpicc builds: linked with MPICH, and not with the libraries behind it.
mpi_program = {
  'dependencies': [mpich_headers, meson.get_compiler('c').find_library('mpich')],
  'include_directories': project_root,
}
mpiexec = find_program('mpiexec.mpich')
mpiexec_options = ['-genv', 'LD_PRELOAD', yield_when_idle]

subdir('mpi')
subdir('blas')
