// Cost: a sequential gather on rank 0, then the broadcast of pb bytes that the rules pick.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

void allgather_gather_bcast(Collective& call, const Blocks& all) {
  gather_sequential(call, all[call.rank], all, 0);
  const Bundle everything(call, all, 0, call.size);
  bcast_by_rules(call, call.rank == 0 ? everything.pack() : everything.buffer(), 0);
  if (call.rank != 0) everything.unpack();
}

}  // namespace emu::mpi
