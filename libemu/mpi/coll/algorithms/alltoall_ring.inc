// Cost: T(kb) for each of the ceil((p - 1) / k) stages, of which the last has only what is left. In each a
// rank sends to the next k ranks ahead, and receives from the next k behind. With k >= p - 1 this is the
// burst, for T((p - 1) b). Empty blocks are not sent.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void alltoall_ring(Collective& call, const Blocks& outgoing, const Blocks& incoming, Tuning tuning) {
  call.copy(incoming[call.rank], outgoing[call.rank]);
  const int k = std::min(tuning.k, call.size);
  const Rounds stages{(call.size + k - 2) / k, call.travels_light(outgoing) && call.travels_light(incoming),
                      k};
  in_rounds(call, stages, [k, outgoing, incoming](Batch& batch, int stage) {
    const Collective& call = batch.call;
    const int first = 1 + stage * k, end = std::min(first + k, call.size);
    for (int distance = first; distance < end; ++distance)
      if (const Buffer block = incoming[call.before(distance)]; block.size() > 0)
        batch.receive(block, call.before(distance));
    for (int distance = first; distance < end; ++distance)
      if (const Buffer block = outgoing[call.after(distance)]; block.size() > 0)
        batch.send(block, call.after(distance));
  });
}

}  // namespace emu::mpi
