// Hands an MPI error to the handler of the object that the call concerned.
#pragma once

#include "libemu/mpi/error.h"
#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

int error_code(const mpi::Error& error);

// For a code other than MPI_SUCCESS that one of the program's callbacks returned.
mpi::Error callback_error(int code);

inline void raise_if_failed(int code) {
  if (code != MPI_SUCCESS) throw callback_error(code);
}

void keep_error(mpi::Error error);

// `object` is the handle of a communicator, a window or a file; 0 is MPI_FILE_NULL. Returns the error code,
// if the handler lets the program go on.
int handle_kept_error(const char* function, int object);

}  // namespace emu::shim
