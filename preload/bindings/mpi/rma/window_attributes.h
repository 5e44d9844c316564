// What the predefined attributes of a window point to.
#pragma once

#include "preload/bindings/mpi/abi.h"

namespace emu::shim {

struct WindowAttributes {
  void* base;
  MPI_Aint size;
  int disp_unit, flavor, model;
};

// Stays at one address while the window lives. Raises an error unless it is a window of the running rank.
const WindowAttributes& window_attributes(MPI_Win handle);

}  // namespace emu::shim
