// Cost: (d + m - 1) T(2s) in a full binary tree of depth d = floor(log2 p).
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void bcast_binary(Collective& call, const Buffer& data, int root, Tuning tuning) {
  bcast_down(call, binary_tree(call, root), data, tuning.segment);
}

}  // namespace emu::mpi
