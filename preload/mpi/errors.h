// Hands an MPI error to the handler of the object that the call concerned.
#pragma once

#include "libemu/mpi/error.h"
#include "preload/mpi/abi.h"

namespace emu::shim {

struct OnComm {
  MPI_Comm handle;
};

void keep_error(mpi::Error error);

// Returns the error code, if the handler lets the program go on.
int handle_kept_error(const char* function, OnComm target);

}  // namespace emu::shim
