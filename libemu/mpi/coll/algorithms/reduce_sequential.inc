// Cost: (p - 1) T(n), when a message waits for its receive. The root takes one rank after the other, from the
// last down, which keeps the order of the operands.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void reduce_sequential(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                       int root) {
  if (call.rank != root) return call.send(contribution, root);
  const Scratch total(contribution);
  const Scratch incoming(contribution);
  for (int peer = call.size - 1; peer >= 0; --peer) {
    const bool is_first = peer == call.size - 1;
    const Buffer& operand = is_first ? total.buffer() : incoming.buffer();
    peer == root ? call.copy(operand, contribution) : call.receive(operand, peer);
    if (!is_first) call.combine(op, incoming, total);
  }
  call.copy(result, total);
}

}  // namespace emu::mpi
