// Cost: that of a binomial scatter and of an allgather, both with b = n / p. However many ranks there are,
// the data crosses a link about twice.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void bcast_scatter_allgather(Collective& call, const Buffer& data, int root, Allgather allgather) {
  const BroadcastBytes bytes(call, data, call.rank == root);
  const Blocks pieces(bytes.buffer(), (data.size() + call.size - 1) / call.size);
  const BinomialTree tree(call, root);
  if (const Buffer ours = pieces.span(tree.place, tree.members()); tree.place != 0 && ours.count > 0)
    call.receive(ours, call.before(tree.reach));
  for (int distance = tree.reach / 2; distance > 0; distance /= 2)
    if (const Buffer theirs = pieces.span(tree.place + distance, distance); theirs.count > 0)
      call.send(theirs, call.after(distance));

  if (allgather == Allgather::Ring)
    allgather_ring(call, pieces, root);
  else if (allgather == Allgather::Bruck)
    allgather_bruck(call, pieces, root);
  else
    allgather_recursive_doubling(call, pieces, root);
  bytes.deliver();
}

}  // namespace emu::mpi
