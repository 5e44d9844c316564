// Cost: ceil(log2 p) T(n) at most; exactly that for a power of two. An operation that does not commute is
// reduced to rank 0, to keep the order, and pays one more T(n) to reach another root.
#include <utility>

#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void reduce_binomial(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                     int root) {
  const int top = op.commutative() ? root : 0;
  const int place = call.before(top);
  const bool is_leaf = place % 2 == 1 || place + 1 == call.size;
  const Scratch first(contribution, is_leaf ? 0 : contribution.count);
  const Scratch second(contribution, is_leaf ? 0 : contribution.count);

  const Buffer* partial = &contribution;
  int distance = 1;
  for (; distance < call.size && (place & distance) == 0; distance *= 2) {
    if (place + distance >= call.size) continue;
    const Buffer& incoming = partial == &first.buffer() ? second.buffer() : first.buffer();
    call.receive(incoming, call.after(distance));
    call.combine(op, *partial, incoming);
    partial = &incoming;
  }
  if (place != 0) call.send(*partial, call.before(distance));

  if (call.rank == top && top == root) call.copy(result, *partial);
  if (call.rank == top && top != root) call.send(*partial, root);
  if (call.rank == root && top != root) call.receive(result, top);
}

}  // namespace emu::mpi
