// Cost: (p - 1) T(n/p). In step i a rank sends to the one i ahead what it adds to that rank's share.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void reduce_scatter_pairwise(Collective& call, const Buffer& contribution, const Shares& shares,
                             const Buffer& result, const Op& op) {
  const Scratch partial(result);
  const Scratch incoming(result);
  call.copy(partial, shares.of(contribution, call.rank, call.rank + 1));
  for (int distance = 1; distance < call.size; ++distance) {
    const int to = call.after(distance);
    call.exchange(shares.of(contribution, to, to + 1), to, incoming, call.before(distance));
    call.combine(op, incoming, partial);
  }
  call.copy(result, partial);
}

}  // namespace emu::mpi
