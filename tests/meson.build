subdir('unit')
subdir('mpi')
subdir('hpl')
