// Cost: the reduction to rank 0 that the rules pick, then their broadcast.
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

void allreduce_reduce_bcast(Collective& call, const Buffer& data, const Op& op) {
  reduce_by_rules(call, data, data, op, 0);
  bcast_by_rules(call, data, 0);
}

}  // namespace emu::mpi
