// Cost: T((p - 1) b), since all the blocks share the root's link. Empty blocks are not sent.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void scatter_linear(Collective& call, const Blocks& all, const Buffer& own, int root) {
  if (root != kRootHere && (call.comm.is_inter() || call.rank != root)) {
    if (own.size() > 0) call.receive(own, root);
    return;
  }
  Batch batch(call);
  for (int peer = 0; peer < call.peers; ++peer)
    if (const Buffer block = all[peer]; peer != root && block.size() > 0) batch.send(block, peer);
  batch.finish();
}

}  // namespace emu::mpi
