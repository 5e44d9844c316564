// Cost: 2 T(0), and the overheads of 2 (p - 1) messages on rank 0. All report to it, and it releases them.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void barrier_linear(Collective& call) {
  const Buffer signal = hollow_buffer(0);
  if (call.rank != 0) call.send(signal, 0);
  Batch batch(call);
  for (int peer = 1; call.rank == 0 && peer < call.size; ++peer) batch.receive(signal, peer);
  batch.finish();
  bcast_linear(call, signal, 0);
}

}  // namespace emu::mpi
