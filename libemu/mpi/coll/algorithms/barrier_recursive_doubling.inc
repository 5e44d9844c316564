// Cost: log2(p) T(0) for a power of two. Otherwise (floor(log2 p) + 2) T(0) at most: the ranks beyond it
// first report to one within it, which releases them at the end.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void barrier_recursive_doubling(Collective& call) {
  const Buffer signal = hollow_buffer(0);
  const auto active = static_cast<int>(std::bit_floor(static_cast<unsigned>(call.size)));
  if (call.rank >= active) return call.exchange(signal, call.rank - active, signal, call.rank - active);
  const bool has_guest = call.rank + active < call.size;
  if (has_guest) call.receive(signal, call.rank + active);
  in_rounds(call, {doublings_to(active), true}, [signal](Batch& batch, int round) {
    const int partner = batch.call.rank ^ (1 << round);
    batch.exchange(signal, partner, signal, partner);
  });
  if (has_guest) call.send(signal, call.rank + active);
}

}  // namespace emu::mpi
