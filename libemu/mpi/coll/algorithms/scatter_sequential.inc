// Cost: (p - 1) T(b), when a sender waits for each message. The root serves one rank after the other. Empty
// blocks are not sent.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void scatter_sequential(Collective& call, const Blocks& all, const Buffer& own, int root) {
  if (call.rank != root && own.size() > 0) call.receive(own, root);
  for (int peer = 0; call.rank == root && peer < call.size; ++peer)
    if (const Buffer block = all[peer]; peer != root && block.size() > 0) call.send(block, peer);
}

}  // namespace emu::mpi
