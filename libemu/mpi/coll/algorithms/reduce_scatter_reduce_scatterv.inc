// Cost: the reduction of n bytes to rank 0 that the rules pick, then a sequential scatter.
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

void reduce_scatter_reduce_scatterv(Collective& call, const Buffer& contribution, const Shares& shares,
                                    const Buffer& result, const Op& op) {
  const Scratch total(contribution, call.rank == 0 ? contribution.count : 0);
  reduce_by_rules(call, contribution, total, op, 0);
  const Blocks all(call.size, [&](int rank) { return shares.of(total, rank, rank + 1); });
  scatter_sequential(call, all, result, 0);
  if (call.rank == 0) call.copy(result, all[0]);
}

}  // namespace emu::mpi
