// Cost: ceil(log2 p) T(0). In round i, each rank signals the one 2^i ahead of it.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void barrier_dissemination(Collective& call) {
  const Buffer signal = hollow_buffer(0);
  for (int distance = 1; distance < call.size; distance *= 2)
    call.exchange(signal, call.after(distance), signal, call.before(distance));
}

}  // namespace emu::mpi
