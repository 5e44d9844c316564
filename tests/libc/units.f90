! Each rank writes unit 10, reads a common file on unit 11, counts in a saved variable and calls BLAS.
program units
  implicit none
  include 'mpif.h'
  integer :: rank, error, i, number, calls
  character(32) :: name
  double precision :: a(2, 2), c(2, 2)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  write (name, '(a, i0)') 'unit.', rank
  open (10, file=name)
  open (11, file='../numbers', action='read')
  write (*, '(i0)', advance='no') rank
  do i = 1, 3
    call MPI_Barrier(MPI_COMM_WORLD, error)
    read (11, *) number
    call count_call(calls)
    write (10, '(i0, 1x, i0, 1x, i0)') rank, number, calls
  end do
  a = rank
  call dgemm('N', 'N', 2, 2, 2, 1d0, a, 2, a, 2, 0d0, c, 2)
  write (*, '(1x, i0)') nint(c(2, 2))
  call MPI_Finalize(error)

contains

  subroutine count_call(total)
    integer, intent(out) :: total
    integer, save :: counter = 0
    counter = counter + 1
    total = counter
  end subroutine
end program
