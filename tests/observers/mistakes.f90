! Goes wrong in the way that its argument names. The tests find lines by their comments.
program mistakes
  implicit none
  include 'mpif.h'
  integer :: rank, error, values(3)
  character(16) :: how
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call get_command_argument(1, how)
  values = 0
  if (how == 'deadlock') call MPI_Recv(values, 1, MPI_INTEGER, 0, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! receive
  if (how == 'bounds') values(rank + 1) = 1 ! bounds
  if (how == 'divide') print *, 1.0 / real(rank - 3) ! divide
  if (how == 'input') open (10, file='absent', status='old')
  if (how == 'stop' .and. rank == 3) stop 4
  call MPI_Finalize(error)
end program
