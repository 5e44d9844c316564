// Cost: 2 ceil(log2 p) T(0) at most; exactly that for a power of two. Up a binomial tree, then down it.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void barrier_tree(Collective& call) {
  const Buffer signal = hollow_buffer(0);
  const BinomialTree tree(call, 0);
  for (int distance = 1; distance < tree.members(); distance *= 2) call.receive(signal, call.rank + distance);
  if (call.rank != 0) call.send(signal, call.rank - tree.reach);
  bcast_binomial(call, signal, 0);
}

}  // namespace emu::mpi
