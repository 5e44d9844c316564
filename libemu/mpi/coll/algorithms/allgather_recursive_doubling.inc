// Cost: T(b) + T(2b) + ... + T(pb/2). Partners swap all that they have. p must be a power of two.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void allgather_recursive_doubling(Collective& call, const Blocks& all, int root) {
  const int origin = std::max(root, 0);
  const int place = call.before(origin);
  for (int bit = 1; bit < call.size; bit *= 2) {
    const int partner = ((place ^ bit) + origin) % call.size;
    const Bundle ours(call, all, place & -bit, bit);
    const Bundle theirs(call, all, (place ^ bit) & -bit, bit);
    const Buffer incoming = call.rank == root ? hollow_buffer(theirs.buffer().size()) : theirs.buffer();
    call.exchange(ours.pack(), partner, incoming, partner);
    if (call.rank != root) theirs.unpack();
  }
}

}  // namespace emu::mpi
