// Cost: T((p - 1) b) up to 32 ranks, and about (p / 32) T(32 b) beyond. Each rank deals with 32 distances at
// a time, so that no rank is everybody's first target. Empty blocks are not sent.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void alltoall_scattered(Collective& call, const Blocks& outgoing, const Blocks& incoming) {
  constexpr int kAtOnce = 32;
  call.copy(incoming[call.rank], outgoing[call.rank]);
  const Rounds stages{(call.size + kAtOnce - 1) / kAtOnce,
                      call.travels_light(outgoing) && call.travels_light(incoming), kAtOnce};
  in_rounds(call, stages, [outgoing, incoming](Batch& batch, int stage) {
    const Collective& call = batch.call;
    const int first = stage * kAtOnce, end = std::min(first + kAtOnce, call.size);
    for (int distance = std::max(first, 1); distance < end; ++distance)
      if (const Buffer block = incoming[call.after(distance)]; block.size() > 0)
        batch.receive(block, call.after(distance));
    for (int distance = std::max(first, 1); distance < end; ++distance)
      if (const Buffer block = outgoing[call.before(distance)]; block.size() > 0)
        batch.send(block, call.before(distance));
  });
}

}  // namespace emu::mpi
