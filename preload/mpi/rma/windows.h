// Handles of windows.
#pragma once

#include "libemu/mpi/rma/window.h"
#include "preload/mpi/abi.h"

namespace emu::shim {

mpi::Window& window_of(MPI_Win handle);

}  // namespace emu::shim
