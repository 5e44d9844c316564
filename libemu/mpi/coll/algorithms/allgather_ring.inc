// Cost: (p - 1) T(b). Each rank passes to the next the block that it has just received.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void allgather_ring(Collective& call, const Blocks& all, int root) {
  const int origin = std::max(root, 0);
  const Rounds steps{call.size - 1, call.travels_light(all)};
  in_rounds(call, steps, [root, block = call.before(origin), all](Batch& batch, int /*step*/) mutable {
    const Collective& call = batch.call;
    const int previous = (block == 0 ? call.size : block) - 1;
    const Buffer incoming = call.rank == root ? hollow_buffer(all[previous].size()) : all[previous];
    batch.exchange(all[block], call.after(1), incoming, call.before(1));
    block = previous;
  });
}

}  // namespace emu::mpi
