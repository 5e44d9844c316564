// Cost: T(b) + T(2b) + T(4b) + ... over ceil(log2 p) rounds, of which the last carries only what is missing.
// A rank holds the blocks of those that follow it, and doubles them in each round.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void allgather_bruck(Collective& call, const Blocks& all, int root) {
  const int place = call.before(std::max(root, 0));
  for (int distance = 1; distance < call.size; distance *= 2) {
    const int number = std::min(distance, call.size - distance);
    const Bundle ours(call, all, place, number);
    const Bundle theirs(call, all, (place + distance) % call.size, number);
    const Buffer incoming = call.rank == root ? hollow_buffer(theirs.buffer().size()) : theirs.buffer();
    call.exchange(ours.pack(), call.before(distance), incoming, call.after(distance));
    if (call.rank != root) theirs.unpack();
  }
}

}  // namespace emu::mpi
