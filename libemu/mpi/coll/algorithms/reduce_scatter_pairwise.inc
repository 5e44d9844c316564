// Cost: (p - 1) T(n/p). In step i a rank sends to the one i ahead what it adds to that rank's share.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void reduce_scatter_pairwise(Collective& call, const Buffer& contribution, const Shares& shares,
                             const Buffer& result, const Op& op) {
  // In place, the start of the buffer is still to be sent, so the result grows in the rank's own share.
  const bool in_place = result.base == contribution.base;
  const Buffer own = shares.of(contribution, call.rank, call.rank + 1);
  const Buffer& partial = in_place ? own : result;
  const Scratch incoming(result);
  if (!in_place) call.copy(partial, own);
  for (int distance = 1; distance < call.size; ++distance) {
    const int to = call.after(distance);
    call.exchange(shares.of(contribution, to, to + 1), to, incoming, call.before(distance));
    call.combine(op, incoming, partial);
  }
  if (!in_place) return;
  call.copy(incoming, partial);  // which may overlap the result
  call.copy(result, incoming);
}

}  // namespace emu::mpi
