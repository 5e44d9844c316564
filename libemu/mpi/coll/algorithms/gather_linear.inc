// Cost: T((p - 1) b), since all the blocks share the root's link. Empty blocks are not sent.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void gather_linear(Collective& call, const Buffer& own, const Blocks& all, int root) {
  if (root != kRootHere && (call.comm.is_inter() || call.rank != root)) {
    if (own.size() > 0) call.send(own, root);
    return;
  }
  Batch batch(call);
  for (int peer = 0; peer < call.peers; ++peer)
    if (const Buffer block = all[peer]; peer != root && block.size() > 0) batch.receive(block, peer);
  batch.finish();
}

// No rank goes on before the root has its block, so a root that lags is not buried in messages.
void gather_linear_ssend(Collective& call, const Buffer& own, const Blocks& all, int root) {
  if (call.rank == root) return gather_linear(call, own, all, root);
  if (own.size() > 0) call.send(own, root, SendKind::Synchronous);
}

}  // namespace emu::mpi
