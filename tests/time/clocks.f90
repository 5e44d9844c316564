! Fortran's clocks show simulated time.
program clocks
  implicit none
  include 'mpif.h'
  integer :: error, first(8), last(8)
  integer(8) :: before, after, rate
  real :: cpu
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
  call MPI_Finalize(error)
end program
