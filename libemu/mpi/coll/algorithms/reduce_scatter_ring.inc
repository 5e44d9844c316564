// Cost: (p - 1) T(n/p). Ranks talk to their neighbours only.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void reduce_scatter_ring(Collective& call, const Buffer& contribution, const Shares& shares,
                         const Buffer& result, const Op& op) {
  const Scratch data(contribution);
  const Scratch space(contribution);
  call.copy(data, contribution);
  reduce_round_ring(call, space, op, [&](int rank) { return shares.of(data, rank, rank + 1); });
  call.copy(result, shares.of(data, call.rank, call.rank + 1));
}

}  // namespace emu::mpi
