// What the calls of this folder share, and what MPI_Init needs of them.
#pragma once

#include "libemu/mpi/dynamic/connections.h"
#include "libemu/mpi/error.h"

namespace emu::shim {

mpi::Connections& connections();

inline int checked_leader(int root, const mpi::Comm& comm) {
  if (root < 0 || root >= comm.size)
    mpi::raise(mpi::ErrorClass::Root, "there is no root {} among {} ranks", root, comm.size);
  return root;
}

// For a rank that initializes MPI. If it was spawned, it gets its intercommunicator here.
void meet_parents();

}  // namespace emu::shim
