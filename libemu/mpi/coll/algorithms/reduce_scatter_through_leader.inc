// Cost: a binomial reduction of n bytes to rank 0, then a linear scatter. Between two groups, the two leaders
// swap their results in the middle, for T(n) more.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void reduce_scatter_through_leader(Collective& call, const Buffer& contribution, const Shares& shares,
                                   const Buffer& result, const Op& op) {
  const bool inter = call.comm.is_inter();
  Collective group = inter ? call.local_side() : call;
  const Scratch ours(contribution, call.rank == 0 ? contribution.count : 0);
  const Scratch theirs(ours, inter ? ours.buffer().count : 0);
  reduce_binomial(group, contribution, ours, op, 0);
  if (inter && call.rank == 0) call.exchange(ours, 0, theirs, 0);

  const Blocks all(call.size, [&](int rank) { return shares.of(inter ? theirs : ours, rank, rank + 1); });
  scatter_linear(group, all, result, 0);
  if (call.rank == 0) call.copy(result, all[0]);
}

}  // namespace emu::mpi
