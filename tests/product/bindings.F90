! What MPICH's Fortran library does for itself, and so may do differently in each version: special addresses,
! logicals, statuses and callbacks. -DMPIF_H, -DUSE_MPI or -DUSE_F08 picks the binding.
#if defined(USE_F08)
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module callbacks
#if defined(USE_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if defined(MPIF_H)
  include 'mpif.h'
#endif
  integer :: handled = 0
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print *, 'wrong: ', what
    error stop 1
  end subroutine

#if defined(USE_F08)
  subroutine add_and_one(from, to, length, datatype)
    use iso_c_binding
    type(c_ptr), value :: from, to
    integer, pointer :: operand(:), accumulator(:)
#else
  subroutine add_and_one(operand, accumulator, length, datatype)
    integer :: operand(*), accumulator(*)
#endif
    integer :: length
    HANDLE(MPI_Datatype) :: datatype
#if defined(USE_F08)
    call c_f_pointer(from, operand, [length])
    call c_f_pointer(to, accumulator, [length])
#endif
    call check(datatype == MPI_INTEGER, 'the type of an operation')
    accumulator(:length) = accumulator(:length) + operand(:length) + 1
  end subroutine

  subroutine note_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code
    call check(comm == MPI_COMM_WORLD, 'the communicator of an error')
    handled = code
  end subroutine
end module

program bindings
  use callbacks
  implicit none
  integer :: rank, ranks, error, total, token, key, count
  integer(MPI_ADDRESS_KIND) :: attribute
  logical :: flag
  HANDLE(MPI_Op) :: op
  HANDLE(MPI_Errhandler) :: handler
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Request) :: requests(1)
#if defined(USE_F08)
  type(MPI_Status) :: status
#define TAG status%MPI_TAG
#else
  integer :: status(MPI_STATUS_SIZE)
#define TAG status(MPI_TAG)
#endif

  call MPI_Init(error)
  call MPI_Initialized(flag, error)
  call check(flag, 'a logical result')
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

  total = rank
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call check(total == ranks * (ranks - 1) / 2, 'a sum in place')

  call MPI_Isend(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), 7, MPI_COMM_WORLD, requests(1), error)
  call MPI_Recv(token, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, status, error)
  call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Get_count(status, MPI_INTEGER, count, error)
  call check(token == mod(rank + ranks - 1, ranks) .and. TAG == 7 .and. count == 1, 'a status')

  call MPI_Op_create(add_and_one, .true., op, error)
  call MPI_Allreduce(rank, total, 1, MPI_INTEGER, op, MPI_COMM_WORLD, error)
  call MPI_Op_free(op, error)
  call check(total == ranks * (ranks - 1) / 2 + ranks - 1, 'an operation of our own')

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND, error)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 40_MPI_ADDRESS_KIND + rank, error)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  call MPI_Comm_get_attr(copy, key, attribute, flag, error)
  call check(flag .and. attribute == 40 + rank, 'a copied attribute')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, attribute, flag, error)
  call check(flag .and. attribute >= 32767 .and. attribute <= huge(0), 'a predefined attribute')
  call MPI_Comm_free(copy, error)

  call MPI_Comm_create_errhandler(note_error, handler, error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, error)
  call MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER, error)
  call check(handled == MPI_ERR_OTHER, 'an error handler')
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, error)
  call MPI_Errhandler_free(handler, error)

  print '(a, i0, a, i0)', 'rank ', rank, ' of ', ranks
  call MPI_Finalize(error)
end program
