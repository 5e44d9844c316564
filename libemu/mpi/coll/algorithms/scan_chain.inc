// Cost: (p - 1) T(n). Each rank adds its own data to that of all before it, and passes it on.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void scan_chain(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                Prefix prefix) {
  const Scratch total(contribution);
  call.copy(total, contribution);
  if (call.rank > 0) {
    const Scratch before(contribution);
    call.receive(before, call.rank - 1);
    call.combine(op, before, total);
    if (prefix == Prefix::Exclusive) call.copy(result, before);
  }
  if (prefix == Prefix::Inclusive) call.copy(result, total);
  if (call.rank + 1 < call.size) call.send(total, call.rank + 1);
}

}  // namespace emu::mpi
