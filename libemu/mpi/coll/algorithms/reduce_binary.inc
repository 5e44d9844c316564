// Cost: (d + m - 1) T(2s) in a full binary tree of depth d = floor(log2 p).
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void reduce_binary(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op, int root,
                   Tuning tuning) {
  reduce_up(call, binary_tree(call, root), contribution, result, op, tuning.segment);
}

}  // namespace emu::mpi
