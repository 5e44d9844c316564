// Cost: (p - 1) T(n) + T((p - 1) n): a sequential reduction to rank 0, then a linear broadcast.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void allreduce_linear(Collective& call, const Buffer& data, const Op& op) {
  reduce_sequential(call, data, data, op, 0);
  bcast_linear(call, data, 0);
}

}  // namespace emu::mpi
