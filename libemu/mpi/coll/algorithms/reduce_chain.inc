// Cost: (ceil((p - 1) / k) - 1) T(s) + m T(ks). k chains feed the root; a single one is the pipeline, for (p
// + m - 2) T(s).
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void reduce_chain(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op, int root,
                  Tuning tuning) {
  reduce_up(call, chains(call, root, tuning.k), contribution, result, op, tuning.segment);
}

}  // namespace emu::mpi
