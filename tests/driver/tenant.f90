! As tenant.c. MPI_IN_PLACE lies in a COMMON block, which each executable has and MPI's library must know.
program tenant
  implicit none
  include 'mpif.h'
  integer :: rank, total, parent, error
  character(len=32) :: argument

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  total = rank
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call get_command_argument(1, argument)
  print '(i0, a, i0, 2a)', rank, ': fortran sum=', total, ' argument=', trim(argument)
  call MPI_Comm_get_parent(parent, error)
  if (parent /= MPI_COMM_NULL) call MPI_Comm_disconnect(parent, error)
  call MPI_Finalize(error)
end program
