// Cost: m T(ks) + (ceil((p - 1) / k) - 1) T(s). The root feeds k chains; a single one is the pipeline, for (p
// + m - 2) T(s).
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void bcast_chain(Collective& call, const Buffer& data, int root, Tuning tuning) {
  bcast_down(call, chains(call, root, tuning.k), data, tuning.segment);
}

}  // namespace emu::mpi
