! For AddressSanitizer. With an argument, rank 1 writes beyond an array.
program sanitized
  use mpi
  implicit none
  integer :: rank, error
  integer, allocatable :: numbers(:)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  allocate(numbers(10), source=rank)
  call MPI_Allreduce(MPI_IN_PLACE, numbers, 10, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (rank == 1) numbers(10 + command_argument_count()) = numbers(1)  ! beyond
  print '(a, i0)', 'sum ', numbers(10)
  deallocate(numbers)
  call MPI_Finalize(error)
end program
