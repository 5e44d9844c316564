// Cost: (p - 1) (T(0) + T(b)). The root calls on one rank after the other, so no block comes unexpected.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void gather_linear_sync(Collective& call, const Buffer& own, const Blocks& all, int root) {
  const Buffer signal = hollow_buffer(0);
  if (call.rank != root) {
    call.receive(signal, root);
    return call.send(own, root);
  }
  for (int peer = 0; peer < call.size; ++peer)
    if (peer != root) call.exchange(signal, peer, all[peer], peer);
}

}  // namespace emu::mpi
