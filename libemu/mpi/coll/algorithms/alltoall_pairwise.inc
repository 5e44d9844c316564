// Cost: (p - 1) T(b); between two groups, p T(b) for the larger one. In step i a rank sends i ranks ahead, or
// to its i-th partner in the hypercube if there is one.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void alltoall_pairwise(Collective& call, const Blocks& outgoing, const Blocks& incoming) {
  const bool inter = call.comm.is_inter();
  const int steps = std::max(call.size, call.comm.peers);
  const bool hypercube = !inter && (steps & (steps - 1)) == 0;
  if (!inter) call.copy(incoming[call.rank], outgoing[call.rank]);
  const int first = inter ? 0 : 1;
  const Rounds rounds{steps - first, call.travels_light(outgoing) && call.travels_light(incoming)};
  in_rounds(call, rounds, [=](Batch& batch, int round) {
    const int rank = batch.call.rank, peers = batch.call.comm.peers, step = first + round;
    const int to = hypercube ? rank ^ step : (rank + step) % steps;
    const int from = hypercube ? to : (rank - step + steps) % steps;
    if (to < peers && from < peers)
      batch.exchange(outgoing[to], to, incoming[from], from);
    else if (from < peers)
      batch.receive(incoming[from], from);
    else if (to < peers)
      batch.send_alone(outgoing[to], to);
  });
}

}  // namespace emu::mpi
