// The variables of MPICH's ABI: addresses with a special meaning, which its Fortran library reads and sets.
#include "preload/bindings/mpich/variables.h"

#include <array>

#include "preload/bindings/abi/mpich/mpi.h"

#pragma GCC visibility push(default)
extern "C" {

namespace {
int unweighted;
int weights_empty;
int all_tool_handles;
}  // namespace

int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &weights_empty;
int* MPIR_C_MPI_UNWEIGHTED = &unweighted;
int* MPIR_C_MPI_WEIGHTS_EMPTY = &weights_empty;

const MPI_T_pvar_handle MPI_T_PVAR_ALL_HANDLES = reinterpret_cast<MPI_T_pvar_handle>(&all_tool_handles);

MPI_Fint* MPI_F_STATUS_IGNORE;
MPI_Fint* MPI_F_STATUSES_IGNORE;

MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
int MPIR_F08_MPI_IN_PLACE;
int MPIR_F08_MPI_BOTTOM;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

// What the Fortran library of 5.0 takes for .true. and .false.; these are gfortran's.
MPI_Fint MPIR_fortran_true = 1;
MPI_Fint MPIR_fortran_false = 0;

// What the header's MPI_COMM_DUP_FN and its like stand for.
int MPIR_Dup_fn(MPI_Comm, int, void*, void* value, void* copy, int* keep) {
  *static_cast<void**>(copy) = value;
  *keep = 1;
  return MPI_SUCCESS;
}
}
#pragma GCC visibility pop

std::span<const std::span<std::byte>> emu::shim::abi_variables_set_by_ranks() {
  static const std::array variables = {
      std::as_writable_bytes(std::span(&MPI_F_STATUS_IGNORE, 1)).subspan(0),
      std::as_writable_bytes(std::span(&MPI_F_STATUSES_IGNORE, 1)).subspan(0)};
  return variables;
}
