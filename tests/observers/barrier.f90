! Its calls reach the emulator through MPICH's Fortran library, which is not their call site.
program barrier
  implicit none
  include 'mpif.h'
  integer :: error
  call MPI_Init(error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
