! Built with floating-point traps. STOP ends one rank, and the others still print.
program stops
  implicit none
  include 'mpif.h'
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
  print '(I0)', rank
  stop
end program
