// Handles of windows.
#pragma once

#include "libemu/mpi/rma/window.h"
#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

mpi::Window& window_of(MPI_Win handle);

}  // namespace emu::shim
