! As ranks.c. It also imports a function that emurun lacks, and never calls it.
program ranks
  implicit none
  include 'mpif.h'
  integer :: rank, total, i, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 0, rank
    call MPI_Comm_size(MPI_COMM_WORLD, total, error)
  end do
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (total < 0) call MPIX_Comm_revoke(MPI_COMM_WORLD, error)
  print '(a, i0, a, i0)', 'rank ', rank, ' of ', total
  call MPI_Finalize(error)
end program
