// Cost: T(k b) with k neighbours, since all the blocks leave at once through the rank's link.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/layout.h"

namespace emu::mpi {

void neighbours_linear(Collective& call, const Blocks& outgoing, const Blocks& incoming) {
  const Neighbours neighbours = neighbours_of(call.comm);
  Batch batch(call);
  // In a periodic dimension of one or two ranks, both neighbours are the same. What it sends first,
  // downwards, must arrive as from above: so each dimension's receives are posted the other way round.
  for (int i = 0; i < std::ssize(neighbours.sources); ++i) {
    const int source = neighbours.cartesian ? i ^ 1 : i;
    batch.receive(incoming[source], neighbours.sources[source]);
  }
  for (int i = 0; i < std::ssize(neighbours.destinations); ++i)
    batch.send(outgoing[i], neighbours.destinations[i]);
  batch.finish();
}

}  // namespace emu::mpi
