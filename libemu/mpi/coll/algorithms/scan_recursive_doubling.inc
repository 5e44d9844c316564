// Cost: ceil(log2 p) T(n) at most; exactly that for a power of two. Partners swap the totals of their halves
// of a hypercube, and the upper one adds the lower half to its result.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void scan_recursive_doubling(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                             Prefix prefix) {
  const Scratch total(contribution);
  const Scratch incoming(contribution);
  call.copy(total, contribution);
  bool has_result = prefix == Prefix::Inclusive;
  if (has_result) call.copy(result, total);
  for (int bit = 1; bit < call.size; bit *= 2) {
    const int partner = call.rank ^ bit;
    if (partner >= call.size) continue;
    call.exchange(total, partner, incoming, partner);
    if (partner < call.rank) {
      if (std::exchange(has_result, true))
        call.combine(op, incoming, result);
      else
        call.copy(result, incoming);
    }
    if (partner < call.rank || op.commutative()) {
      call.combine(op, incoming, total);
    } else {
      call.combine(op, total, incoming);
      call.copy(total, incoming);
    }
  }
}

}  // namespace emu::mpi
