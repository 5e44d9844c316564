! Every procedure of the module, on two ranks, under emurun or a real MPI.
program annotated
  use, intrinsic :: iso_c_binding
  use emu
  use mpi
  implicit none
  integer :: rank, step, local_runs, global_runs, all_global_runs, error
  integer(c_int), pointer :: panel(:)
  real(c_double), pointer :: matrix(:, :)
  real(c_double) :: start
  character(len=20) :: padded = 'local'

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)

  call c_f_pointer(emu_shared_malloc(8_c_size_t * 100 * 100), matrix, [100, 100])
  matrix = rank
  call c_f_pointer(emu_partial_shared_malloc(400_c_size_t, [integer(c_size_t) :: 40, 360]), panel, [100])
  panel = [(step + 1000 * rank, step = 1, 100)]
  call MPI_Bcast(panel, 100, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
  if (any(panel(:10) /= [(step, step = 1, 10)]) .or. any(panel(91:) /= [(step, step = 91, 100)])) error stop 'panel'
  call emu_shared_free(c_loc(panel))
  call emu_shared_free(c_loc(matrix))

  start = MPI_Wtime()
  local_runs = 0
  global_runs = 0
  call emu_region_begin('steps  ')
  do step = 1, 10
    if (emu_sample_local(padded, 2, dble(step))) then
      call emu_inject_seconds(10d0 * step)
      local_runs = local_runs + 1
      call emu_sample_end()
    end if
    if (emu_sample_global('global', 3, 1d0)) then
      call emu_inject_flops(2d12)
      global_runs = global_runs + 1
      call emu_sample_end()
    end if
  end do
  call emu_region_end('steps')
  if (abs(MPI_Wtime() - start - merge(550 + 20, 0, emu_is_emulated())) > 0.9) error stop 'time'
  call MPI_Allreduce(global_runs, all_global_runs, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (local_runs /= merge(2, 10, emu_is_emulated())) error stop 'local runs'
  if (all_global_runs /= merge(3, 20, emu_is_emulated())) error stop 'global runs'

  if (rank == 0) print '(a)', trim(merge('emulated', 'real    ', emu_is_emulated()))
  call MPI_Finalize(error)
end program
