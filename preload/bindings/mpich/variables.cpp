// The variables of MPICH's ABI: addresses with a special meaning, which its Fortran library reads and sets.
#include "preload/bindings/mpich/header.h"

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

MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES = reinterpret_cast<MPI_T_pvar_handle>(&all_tool_handles);

MPI_Fint* MPI_F_STATUS_IGNORE;
MPI_Fint* MPI_F_STATUSES_IGNORE;

MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ[1];
int MPIR_F08_MPI_IN_PLACE;
int MPIR_F08_MPI_BOTTOM;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
}
#pragma GCC visibility pop
