// Cost: T(b) + T(2b) + ... + T(pb/2) for a power of two. Each rank passes on the blocks of its whole subtree.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void gather_binomial(Collective& call, const Buffer& own, const Blocks& all, int root) {
  const BinomialTree tree(call, root);
  if (call.rank == root) {
    for (int distance = 1; distance < call.size; distance *= 2) {
      const Bundle theirs(call, all, call.after(distance), tree.members_under(distance));
      call.receive(theirs.buffer(), call.after(distance));
      theirs.unpack();
    }
    return;
  }
  if (tree.members() == 1) return call.send(own, call.before(tree.reach));

  const Scratch packed = packing_space(tree.members() * own.size(), own.hollow);
  const Blocks subtree(packed, own.size());
  call.copy(subtree[0], own);
  for (int distance = 1; distance < tree.members(); distance *= 2)
    call.receive(subtree.span(distance, distance), call.after(distance));
  call.send(packed, call.before(tree.reach));
}

}  // namespace emu::mpi
