// Cost: T(q (k - 1) n) + T((q - 1) (k - 1) n) + ... + T((k - 1) n) for p = k^q, in one segment. A rank's
// parent has its lowest digit in base k cleared, and serves all its children at once.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void bcast_knomial(Collective& call, const Buffer& data, int root, Tuning tuning) {
  Tree tree(call, root);
  std::int64_t unit = 1;
  while (unit < call.size && tree.place % (unit * tuning.k) == 0) unit *= tuning.k;
  if (tree.place != 0) tree.set_parent(static_cast<int>(tree.place - tree.place % (unit * tuning.k)));
  while ((unit /= tuning.k) > 0)
    for (int digit = 1; digit < tuning.k && tree.place + digit * unit < call.size; ++digit)
      tree.add_child(tree.place + digit * unit);
  bcast_down(call, tree, data, tuning.segment);
}

}  // namespace emu::mpi
