// Cost: (2p - 3) T(b). Each rank swaps a block with all the others in the order of their ranks, which needs
// room for one block only; ranks i and j meet in step i + j.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void alltoall_in_place(Collective& call, const Blocks& blocks) {
  for (int peer = 0; peer < call.size; ++peer) {
    if (peer == call.rank) continue;
    const Buffer block = blocks[peer];
    const Scratch leaving = packing_space(block.size(), block.hollow);
    call.copy(leaving, block);
    call.exchange(leaving, peer, block, peer);
  }
}

}  // namespace emu::mpi
