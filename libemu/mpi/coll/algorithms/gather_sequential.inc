// Cost: (p - 1) T(b), when a message waits for its receive. The root takes one rank after the other. Empty
// blocks are not sent.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void gather_sequential(Collective& call, const Buffer& own, const Blocks& all, int root) {
  if (call.rank != root && own.size() > 0) call.send(own, root);
  for (int peer = 0; call.rank == root && peer < call.size; ++peer)
    if (const Buffer block = all[peer]; peer != root && block.size() > 0) call.receive(block, peer);
}

}  // namespace emu::mpi
