// Cost: T((p - 1) n), since all the copies share the root's link.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void bcast_linear(Collective& call, const Buffer& data, int root) {
  if (call.rank != root) return call.receive(data, root);
  Batch batch(call);
  for (int peer = 0; peer < call.size; ++peer)
    if (peer != root) batch.send(data, peer);
  batch.finish();
}

}  // namespace emu::mpi
