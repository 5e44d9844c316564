// Cost: (d + m - 1) T(2s) + T(n/2) in a full binary tree of depth d, where m segments make half the data.
// Each side of the tree gets one half, and its ranks then swap with those of the other side.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void bcast_split_binary(Collective& call, const Buffer& data, int root, Tuning tuning) {
  const Tree tree = binary_tree(call, root);
  const BroadcastBytes bytes(call, data, call.rank == root);
  const Blocks halves(bytes.buffer(), (data.size() + 1) / 2);
  if (call.rank == root) {
    const Segments sides[] = {{halves[0], tuning.segment}, {halves[1], tuning.segment}};
    Batch batch(call);
    for (Count i = 0; i < sides[0].number; ++i) {
      for (std::size_t side = 0; side < tree.children.size(); ++side)
        if (i < sides[side].number) batch.send(sides[side][i], tree.children[side]);
      batch.finish();
    }
    if (call.size % 2 == 0) call.send(halves[1], call.before(1));  // which has no partner
    return;
  }
  const int side = 1 - tree.place % 2;
  pass_down(call, tree, halves[side], tuning.segment);
  const int partner = side == 0 ? call.after(1) : call.before(1);
  call.exchange(halves[side], partner == root ? kNobody : partner, halves[1 - side], partner);
  bytes.deliver();
}

}  // namespace emu::mpi
