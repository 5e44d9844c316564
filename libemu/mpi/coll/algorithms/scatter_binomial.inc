// Cost: T(pb/2) + T(pb/4) + ... + T(b) for a power of two. Each rank gets the blocks of its whole subtree.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void scatter_binomial(Collective& call, const Blocks& all, const Buffer& own, int root) {
  const BinomialTree tree(call, root);
  if (call.rank == root) {
    for (int distance = tree.reach / 2; distance > 0; distance /= 2)
      call.send(Bundle(call, all, call.after(distance), tree.members_under(distance)).pack(),
                call.after(distance));
    return;
  }
  if (tree.members() == 1) return call.receive(own, call.before(tree.reach));

  const Scratch packed = packing_space(tree.members() * own.size(), own.hollow);
  const Blocks subtree(packed, own.size());
  call.receive(packed, call.before(tree.reach));
  for (int distance = tree.reach / 2; distance > 0; distance /= 2)
    if (distance < tree.members()) call.send(subtree.span(distance, distance), call.after(distance));
  call.copy(own, subtree[0]);
}

}  // namespace emu::mpi
