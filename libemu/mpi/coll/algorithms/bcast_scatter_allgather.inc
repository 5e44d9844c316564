// Cost: that of a binomial scatter and of an allgather, both with b = n / p. However many ranks there are,
// the data crosses a link about twice.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/shapes.h"

namespace emu::mpi {

void bcast_scatter_allgather(Collective& call, const Buffer& data, int root, Allgather allgather) {
  // The ranks' datatypes may differ, so the data is cut into bytes.
  const bool dense = data.type->dense;
  const Scratch packed = packing_space(data.size(), dense || data.hollow);
  const Buffer bytes = dense ? Buffer{displace(data.base, data.type->true_lower), data.size(), &byte_type(),
                                      data.rank, data.hollow}
                             : packed.buffer();
  if (!dense && call.rank == root) call.copy(bytes, data);

  const Blocks pieces(bytes, (bytes.count + call.size - 1) / call.size);
  const BinomialTree tree(call, root);
  if (const Buffer ours = pieces.span(tree.place, tree.members()); tree.place != 0 && ours.count > 0)
    call.receive(ours, call.before(tree.reach));
  for (int distance = tree.reach / 2; distance > 0; distance /= 2)
    if (const Buffer theirs = pieces.span(tree.place + distance, distance); theirs.count > 0)
      call.send(theirs, call.after(distance));

  if (allgather == Allgather::Ring)
    allgather_ring(call, pieces, root);
  else
    allgather_recursive_doubling(call, pieces, root);
  if (!dense && call.rank != root) call.copy(data, bytes);
}

}  // namespace emu::mpi
