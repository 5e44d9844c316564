// Cost: log2(p) T(n) for a power of two. Otherwise (floor(log2 p) + 2) T(n) at most: the ranks in excess
// first hand their data to a neighbour, and get the result from it at the end.
#include <bit>

#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void allreduce_recursive_doubling(Collective& call, const Buffer& data, const Op& op) {
  const int active = static_cast<int>(std::bit_floor(static_cast<unsigned>(call.size)));
  const int excess = call.size - active;
  const bool paired = call.rank < 2 * excess;
  if (paired && call.rank % 2 == 0) {
    call.send(data, call.rank + 1);
    call.receive(data, call.rank + 1);
    return;
  }

  const Scratch incoming(data);
  if (paired) {
    call.receive(incoming, call.rank - 1);
    call.combine(op, incoming, data);
  }
  const int place = paired ? call.rank / 2 : call.rank - excess;
  const int stages = doublings_to(active);
  // Each round combines what the last one has brought.
  const auto post = [=, &op, incoming = incoming.buffer(), partner = 0](Batch& batch, int round) mutable {
    Collective& call = batch.call;
    if (round > 0 && (partner < call.rank || op.commutative())) {
      call.combine(op, incoming, data);
    } else if (round > 0) {
      call.combine(op, data, incoming);
      call.copy(data, incoming);
    }
    if (round == stages) return;
    const int other_place = place ^ (1 << round);
    partner = other_place < excess ? 2 * other_place + 1 : other_place + excess;
    batch.exchange(data, partner, incoming, partner);
  };
  in_rounds(call, {stages + 1, call.is_light(data, op)}, post);
  if (paired) call.send(data, call.rank - 1);
}

}  // namespace emu::mpi
