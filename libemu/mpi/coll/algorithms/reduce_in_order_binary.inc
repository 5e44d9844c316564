// Cost: (d + m - 1) T(2s) in a full binary tree of depth d, and T(n) more unless the root is the last rank. A
// subtree holds consecutive ranks under the last of them, which keeps the order of the operands.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/trees.h"

namespace emu::mpi {

void reduce_in_order_binary(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                            int root, Tuning tuning) {
  const int last = call.size - 1;
  Tree tree(call, 0);
  int first = 0;
  int top = last;
  const auto middle = [&] { return first + (top - first + 1) / 2; };  // where the upper subtree starts
  while (top != call.rank) {
    tree.set_parent(top);
    if (call.rank < middle()) {
      top = middle() - 1;
    } else {
      first = middle();
      --top;
    }
  }
  if (middle() < top) tree.add_child(top - 1);
  if (first < middle()) tree.add_child(middle() - 1);

  const Scratch total(contribution, call.rank == last && root != last ? contribution.count : 0);
  reduce_up(call, tree, contribution, root == last ? result : total.buffer(), op, tuning.segment);
  if (root != last && call.rank == last) call.send(total, root);
  if (root != last && call.rank == root) call.receive(result, last);
}

}  // namespace emu::mpi
