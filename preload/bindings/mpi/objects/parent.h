// What MPI_Comm_get_parent gives to a rank that was spawned, until it is freed.
#pragma once

#include "preload/bindings/mpi/constants.h"
#include "preload/core/per_rank.h"

namespace emu::shim {

struct Parent {
  CommHandle comm = kCommNull;
};

inline PerRank<Parent> parents;

}  // namespace emu::shim
