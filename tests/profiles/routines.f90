module profiled_physics
contains
  subroutine radiate(columns, step, status)
    integer :: columns, status
    real(8) :: step
    status = columns + int(step)
  end subroutine
end module

integer function count_cells(n)
  integer :: n
  count_cells = n
end function

program routines
  use profiled_physics
  integer :: status, error, count_cells
  call mpi_init(error)
  call radiate(30, 2d0, status)
  print '(i0, 1x, i0)', status, count_cells(5)
  call mpi_finalize(error)
end program
