// The constants of MPICH and its relatives, where they are not those of MPICH 4.0.
#pragma once

#include "preload/bindings/abi/mpich/mpi.h"

// The least among the relatives, which is Intel MPI's: a buffer that is enough for any of them is accepted.
#undef MPI_BSEND_OVERHEAD
#define MPI_BSEND_OVERHEAD 88

#define MPI_BUFFER_AUTOMATIC (-2)

#define MPI_ABI_VERSION (-1)
#define MPI_ABI_SUBVERSION (-1)
