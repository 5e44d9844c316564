// Cost: T(kb) for each of the ceil((p - 1) / k) stages, of which the last has only what is left. In each a
// rank sends to the next k ranks ahead, and receives from the next k behind. With k >= p - 1 this is the
// burst, for T((p - 1) b). Empty blocks are not sent.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void alltoall_ring(Collective& call, const Blocks& outgoing, const Blocks& incoming, Tuning tuning) {
  call.copy(incoming[call.rank], outgoing[call.rank]);
  Batch batch(call);
  for (int first = 1; first < call.size; first += tuning.k) {
    const int end = std::min(first + tuning.k, call.size);
    for (int distance = first; distance < end; ++distance)
      if (const Buffer block = incoming[call.before(distance)]; block.size() > 0)
        batch.receive(block, call.before(distance));
    for (int distance = first; distance < end; ++distance)
      if (const Buffer block = outgoing[call.after(distance)]; block.size() > 0)
        batch.send(block, call.after(distance));
    batch.finish();
  }
}

}  // namespace emu::mpi
