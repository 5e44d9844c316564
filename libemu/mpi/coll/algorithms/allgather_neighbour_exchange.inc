// Cost: T(b) + (p/2 - 1) T(2b). p must be even. Ranks pair up, then turn to each neighbour in turn and swap
// the two blocks that they got last.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void allgather_neighbour_exchange(Collective& call, const Blocks& all) {
  call.exchange(all[call.rank], call.rank ^ 1, all[call.rank ^ 1], call.rank ^ 1);
  int latest = call.rank;
  for (int step = 1; step < call.size / 2; ++step) {
    const bool ahead = call.rank % 2 == step % 2;
    const int distance = (step + 1) & ~1;
    const int partner = ahead ? call.after(1) : call.before(1);
    const Bundle ours(call, all, latest & ~1, 2);
    latest = ahead ? call.after(distance) : call.before(distance);
    const Bundle theirs(call, all, latest & ~1, 2);
    call.exchange(ours.pack(), partner, theirs.buffer(), partner);
    theirs.unpack();
  }
}

}  // namespace emu::mpi
