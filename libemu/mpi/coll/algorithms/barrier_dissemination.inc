// Cost: ceil(log2 p) T(0). In round i, each rank signals the one 2^i ahead of it.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void barrier_dissemination(Collective& call) {
  in_rounds(call, {doublings_to(call.size), true}, [](Batch& batch, int round) {
    const Buffer signal = hollow_buffer(0);
    batch.exchange(signal, batch.call.after(1 << round), signal, batch.call.before(1 << round));
  });
}

}  // namespace emu::mpi
