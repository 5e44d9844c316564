! Uses every kind of argument that a Fortran library must convert. -DF08 and -DMODULE choose the interface.
! With -DF08, -DSECTIONS adds sections of arrays.
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUSES(name) type(MPI_Status) :: name(2)
#define SOURCE_IN(name, i) name(i)%MPI_SOURCE
#else
#define HANDLE(kind) integer
#define STATUSES(name) integer :: name(MPI_STATUS_SIZE, 2)
#define SOURCE_IN(name, i) name(MPI_SOURCE, i)
#endif

module checks
#ifdef F08
  use mpi_f08
#elif defined MODULE
  use mpi
#endif
  implicit none
#if !defined F08 && !defined MODULE
  include 'mpif.h'
#endif
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  subroutine add_state(comm, key, state, value, copy, keep, error)
    HANDLE(MPI_Comm) :: comm
    integer :: key, error
    integer(MPI_ADDRESS_KIND) :: state, value, copy
    logical :: keep
    copy = value + state
    keep = comm == MPI_COMM_WORLD
    error = MPI_SUCCESS
  end subroutine
end module

program any_abi
  use checks
  implicit none
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Info) :: info
  HANDLE(MPI_Datatype) :: absolute, types(1)
  STATUSES(statuses)
  integer :: rank, total, error, which, key
  integer, volatile :: got
  integer(MPI_ADDRESS_KIND) :: value, address(1)
  character(12) :: text
  logical :: found

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, total, error)

  call MPI_Isend(rank, 1, MPI_INTEGER, mod(rank + 1, total), 0, MPI_COMM_WORLD, requests(1), error)
  call MPI_Irecv(got, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitall(2, requests, statuses, error)
  call check(SOURCE_IN(statuses, 2) == got .and. requests(2) == MPI_REQUEST_NULL, 'statuses')
#ifndef F08
  call MPI_Ibarrier(MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitany(2, requests, which, MPI_STATUS_IGNORE, error)
  call check(which == 2, 'indices count from 1')
#endif

  got = rank
  call MPI_Allreduce(MPI_IN_PLACE, got, 1, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, error)
  call check(got == total - 1, 'in place')

  got = rank + 5
  types = MPI_INTEGER
  call MPI_Get_address(got, address(1), error)
  call MPI_Type_create_struct(1, [1], address, types, absolute, error)
  call MPI_Type_commit(absolute, error)
  call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, error)
  call check(got == 5, 'bottom')

  call MPI_Info_create(info, error)
  call MPI_Info_set(info, ' colour ', 'red  ', error)
  text = repeat('x', len(text))
  call MPI_Info_get(info, 'colour', len(text), text, found, error)
  call check(found .and. text == 'red', 'texts')

  call MPI_Comm_create_keyval(add_state, MPI_COMM_NULL_DELETE_FN, key, 2_MPI_ADDRESS_KIND**40, error)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 3_MPI_ADDRESS_KIND, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  call MPI_Comm_get_attr(copy, key, value, found, error)
  call check(found .and. value == 2_MPI_ADDRESS_KIND**40 + 3, 'attributes')
#ifdef SECTIONS
  call check_made_objects()
#endif
  call MPI_Finalize(error)
contains
#ifdef SECTIONS
  ! Open MPI 6 would look inside the communicator and the requests for these.
  subroutine check_made_objects()
    type(MPI_Comm) :: reversed
    type(MPI_Datatype) :: each_type(total)
    integer :: place, i, ones(total), offsets(total), sent(total), received(total), gathered(2, total)
    integer :: spaced(4)
    integer, asynchronous :: pair(2)

    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed)
    call MPI_Comm_rank(reversed, place)
    spaced = [place, -1, place + 10, -1]
    call MPI_Gather(spaced(1:3:2), 2, MPI_INTEGER, gathered, 2, MPI_INTEGER, 1, reversed)
    if (place == 1) call check(all(gathered(2, :) == [(i + 9, i = 1, total)]), 'a gather of sections')
    spaced(2:4:2) = place
    call MPI_Bcast(spaced(1:3:2), 2, MPI_INTEGER, 1, reversed)
    call check(all(spaced == [1, place, 11, place]), 'a broadcast of a section')

    sent = place
    ones = 1
    offsets = [(4 * i, i = 0, total - 1)]
    each_type = MPI_INTEGER
    call MPI_Alltoallw(sent, ones, offsets, each_type, received, ones, offsets, each_type, reversed)
    call check(all(received == offsets / 4), 'arrays of datatypes')

    call MPI_Irecv(pair, 2, MPI_INTEGER, place, 0, reversed, requests(1))
    call MPI_Send(spaced(1:3:2), 2, MPI_INTEGER, place, 0, reversed)
    found = .false.
    do while (.not. found)
      call MPI_Testany(1, requests, which, found, MPI_STATUS_IGNORE)
    end do
    call check(requests(1) == MPI_REQUEST_NULL .and. all(pair == [1, 11]), 'a send of a section')
  end subroutine
#endif
end program
