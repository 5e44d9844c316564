// The collective operations of MPI. Each picks an algorithm for its arguments, and runs it.
#pragma once

#include <memory>

#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

// What does not matter on the running rank is left empty.
struct CollectiveArguments {
  Blocks outgoing;
  Blocks incoming;  // also the buffer of a broadcast, on every rank
  std::shared_ptr<const Op> op;
  Shares shares;
  int root = 0;
  bool in_place = false;  // `outgoing` is then empty, except in a reduction
};

using CollectiveOperation = void(Collective& call, const CollectiveArguments& arguments);

// The forms with unequal blocks are told apart where only the root can see that they are.
CollectiveOperation barrier, bcast, gather, gatherv, scatter, scatterv, allgather, alltoall;
CollectiveOperation reduce, allreduce, reduce_scatter, scan, exscan, exchange_with_neighbours;

}  // namespace emu::mpi
