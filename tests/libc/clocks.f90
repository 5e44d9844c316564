! Fortran's clocks show simulated time.
program clocks
  implicit none
  include 'mpif.h'
  integer :: error, rank, first(8), last(8)
  integer(8) :: before, after, rate
  real :: cpu
  character, allocatable :: message(:)
  call MPI_Init(error)
  call system_clock(before, rate)
  call date_and_time(values=first)
  call sleep(120)
  call system_clock(after)
  call date_and_time(values=last)
  call cpu_time(cpu)
  if (abs(dble(after - before) / rate - 120) > 1d-3) error stop 'system_clock'
  if (last(6) - first(6) /= 2) error stop 'date_and_time'
  if (cpu > 1e-3) error stop 'cpu_time'

  ! 100 MB over a link of 1 MB/s.
  allocate(message(100000000))
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call system_clock(before)
  if (rank == 0) call MPI_Send(message, size(message), MPI_CHARACTER, 1, 0, MPI_COMM_WORLD, error)
  if (rank == 1) call MPI_Recv(message, size(message), MPI_CHARACTER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  call system_clock(after)
  if (abs(dble(after - before) / rate - 100) > 1d-2) error stop 'system_clock around a send'
  call MPI_Finalize(error)
end program
