! emu.h for Fortran 2008, which describes each procedure. See also docs/reference/annotations.md.
!
! Compile this file with the program: a compiled module suits only the compiler that made it.
module emu
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: emu_is_emulated, emu_shared_malloc, emu_partial_shared_malloc, emu_shared_free
  public :: emu_sample_local, emu_sample_global, emu_sample_end, emu_inject_seconds, emu_inject_flops
  public :: emu_region_begin, emu_region_end

  integer, parameter, public :: EMU_VERSION = 2, EMU_UNTIL_STABLE = 0

  ! struct emu_detail_calls
  type, bind(c) :: table
    type(c_funptr) :: serves, allocate, release, begin_sample, end_sample, inject_seconds, inject_flops
    type(c_funptr) :: begin_region, end_region
  end type

  ! Threads may race to set these, all to the same values.
  type(table), pointer, volatile :: calls => null()
  logical, volatile :: looked_up = .false.

  abstract interface
    integer(c_int) function serves_call(version) bind(c)
      import
      integer(c_int), value :: version
    end function
    type(c_ptr) function allocate_call(bytes, shared, ranges) bind(c)
      import
      integer(c_size_t), value :: bytes, ranges
      integer(c_size_t), intent(in) :: shared(*)
    end function
    subroutine release_call(allocation) bind(c)
      import
      type(c_ptr), value :: allocation
    end subroutine
    integer(c_int) function begin_call(name, is_global, runs, work) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: is_global, runs
      real(c_double), value :: work
    end function
    subroutine end_call() bind(c)
    end subroutine
    subroutine inject_call(amount) bind(c)
      import
      real(c_double), value :: amount
    end subroutine
    subroutine region_call(name) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
  end interface

  interface
    type(c_ptr) function dlsym(handle, name) bind(c)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function
    type(c_ptr) function dlerror() bind(c)
      import
    end function
    type(c_ptr) function c_malloc(bytes) bind(c, name='malloc')
      import
      integer(c_size_t), value :: bytes
    end function
    subroutine c_free(allocation) bind(c, name='free')
      import
      type(c_ptr), value :: allocation
    end subroutine
  end interface

contains

  recursive logical function emu_is_emulated()
    procedure(serves_call), pointer :: serves
    type(c_ptr) :: found
    if (.not. looked_up) then
      found = dlsym(c_null_ptr, 'emu_interface' // c_null_char)
      if (c_associated(found)) then
        call c_f_pointer(found, calls)
      else
        found = dlerror()  ! the failure is not the program's to find
      end if
      looked_up = .true.
    end if
    emu_is_emulated = associated(calls)
    if (.not. emu_is_emulated) return
    call c_f_procpointer(calls%serves, serves)
    emu_is_emulated = serves(int(EMU_VERSION, c_int)) /= 0
  end function

  ! `shared` holds pairs of offsets in bytes, from 0, as in C: where a range begins, and where it has ended.
  recursive type(c_ptr) function emu_partial_shared_malloc(bytes, shared) result(allocation)
    integer(c_size_t), intent(in) :: bytes, shared(:)
    procedure(allocate_call), pointer :: allocate_folded
    if (mod(size(shared), 2) /= 0) error stop 'emu_partial_shared_malloc: give two offsets for each shared range'
    if (emu_is_emulated()) then
      call c_f_procpointer(calls%allocate, allocate_folded)
      allocation = allocate_folded(bytes, shared, size(shared, kind=c_size_t) / 2)
    else
      allocation = c_malloc(bytes)
    end if
  end function

  recursive type(c_ptr) function emu_shared_malloc(bytes)
    integer(c_size_t), intent(in) :: bytes
    emu_shared_malloc = emu_partial_shared_malloc(bytes, [0_c_size_t, bytes])
  end function

  recursive subroutine emu_shared_free(allocation)
    type(c_ptr), intent(in) :: allocation
    procedure(release_call), pointer :: release
    if (emu_is_emulated()) then
      call c_f_procpointer(calls%release, release)
      call release(allocation)
    else
      call c_free(allocation)
    end if
  end subroutine

  recursive logical function begin_sample(name, is_global, runs, work)
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: is_global, runs
    real(c_double), intent(in) :: work
    procedure(begin_call), pointer :: begin
    begin_sample = .true.
    if (.not. emu_is_emulated()) return
    call c_f_procpointer(calls%begin_sample, begin)
    begin_sample = begin(trim(name) // c_null_char, is_global, runs, work) /= 0
  end function

  recursive logical function emu_sample_local(name, runs, work)
    character(*), intent(in) :: name
    integer, intent(in) :: runs
    real(c_double), intent(in) :: work
    emu_sample_local = begin_sample(name, 0_c_int, int(runs, c_int), work)
  end function

  recursive logical function emu_sample_global(name, runs, work)
    character(*), intent(in) :: name
    integer, intent(in) :: runs
    real(c_double), intent(in) :: work
    emu_sample_global = begin_sample(name, 1_c_int, int(runs, c_int), work)
  end function

  recursive subroutine emu_sample_end()
    procedure(end_call), pointer :: end_sample
    if (.not. emu_is_emulated()) return
    call c_f_procpointer(calls%end_sample, end_sample)
    call end_sample()
  end subroutine

  recursive subroutine emu_inject_seconds(seconds)
    real(c_double), intent(in) :: seconds
    procedure(inject_call), pointer :: inject
    if (.not. emu_is_emulated()) return
    call c_f_procpointer(calls%inject_seconds, inject)
    call inject(seconds)
  end subroutine

  recursive subroutine emu_inject_flops(flops)
    real(c_double), intent(in) :: flops
    procedure(inject_call), pointer :: inject
    if (.not. emu_is_emulated()) return
    call c_f_procpointer(calls%inject_flops, inject)
    call inject(flops)
  end subroutine

  recursive subroutine emu_region_begin(name)
    character(*), intent(in) :: name
    procedure(region_call), pointer :: begin_region
    if (.not. emu_is_emulated()) return
    call c_f_procpointer(calls%begin_region, begin_region)
    call begin_region(trim(name) // c_null_char)
  end subroutine

  recursive subroutine emu_region_end(name)
    character(*), intent(in) :: name
    procedure(region_call), pointer :: end_region
    if (.not. emu_is_emulated()) return
    call c_f_procpointer(calls%end_region, end_region)
    call end_region(trim(name) // c_null_char)
  end subroutine

end module
