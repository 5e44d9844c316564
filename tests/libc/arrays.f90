! For `--fold-above 4KiB`: arrays fold, whoever allocates them, and the buffers of units do not.
program arrays
  implicit none
  include 'mpif.h'
  integer :: rank, error, i, number, n
  integer, allocatable :: large(:), small(:), record(:)
  character(len=20) :: name

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)

  write (name, '(a,i0)') 'unit-', rank
  open (10, file=trim(name)//'.txt')
  open (11, file=trim(name)//'.bin', form='unformatted')
  do i = 1, 100
    write (10, *) rank
    write (11) rank
  end do
  call MPI_Barrier(MPI_COMM_WORLD, error)
  rewind (10)
  rewind (11)
  do i = 1, 100
    read (10, *) number
    if (number /= rank) error stop 'a formatted unit lost its contents'
    read (11) number
    if (number /= rank) error stop 'an unformatted unit lost its contents'
    call MPI_Barrier(MPI_COMM_WORLD, error)
  end do

  n = 100000 + command_argument_count()
  allocate (large(n), small(1000))
  call expect(large, .true., 'allocate')
  call expect(small, .false., 'a small array')
  record = large
  call expect(record, .true., 'assignment')
  call expect(spread(small, 1, n / 1000), .true., 'spread')
  call expect(pack(large, large == large), .true., 'pack')
  call expect(reshape(large, [10, n / 10], order=[2, 1]), .true., 'reshape')
  call strided(large(1:n:2))
  call MPI_Finalize(error)

contains

  subroutine strided(section)
    integer :: section(:)
    call expect(section, .true., 'a packed argument')
  end subroutine
end program

! Ranks that write folded memory overwrite each other.
subroutine expect(array, folded, what)
  implicit none
  include 'mpif.h'
  integer :: array(*)
  logical :: folded, overwritten
  character(len=*) :: what
  integer :: rank, error

  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, array(1), error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  overwritten = array(1) /= rank
  call MPI_Allreduce(MPI_IN_PLACE, overwritten, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, error)
  if (overwritten .neqv. folded) error stop what
end subroutine
