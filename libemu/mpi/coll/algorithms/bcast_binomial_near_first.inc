// Cost: T(qn) + T((q - 1) n) + ... + T(n) for p = 2^q, in one segment. A binomial tree whose first hops are
// the shortest, and in which a rank serves all its children at once.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void bcast_binomial_near_first(Collective& call, const Buffer& data, int root, Tuning tuning) {
  Tree tree(call, root);
  const auto highest = static_cast<int>(std::bit_floor(static_cast<unsigned>(tree.place)));
  if (tree.place != 0) tree.set_parent(tree.place - highest);
  for (int bit = std::max(2 * highest, 1); bit < call.size; bit *= 2) tree.add_child(tree.place + bit);
  bcast_down(call, tree, data, tuning.segment);
}

}  // namespace emu::mpi
