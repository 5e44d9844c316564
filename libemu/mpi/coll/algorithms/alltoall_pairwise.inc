// Cost: (p - 1) T(b); between two groups, p T(b) for the larger one. In step i a rank sends i ranks ahead, or
// to its i-th partner in the hypercube if there is one.
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void alltoall_pairwise(Collective& call, const Blocks& outgoing, const Blocks& incoming) {
  const bool inter = call.comm.is_inter();
  const int steps = std::max(call.size, call.comm.peers);
  const bool hypercube = !inter && (steps & (steps - 1)) == 0;
  if (!inter) call.copy(incoming[call.rank], outgoing[call.rank]);
  for (int step = inter ? 0 : 1; step < steps; ++step) {
    const int to = hypercube ? call.rank ^ step : (call.rank + step) % steps;
    const int from = hypercube ? to : (call.rank - step + steps) % steps;
    if (to >= call.comm.peers && from >= call.comm.peers) continue;
    if (to >= call.comm.peers)
      call.receive(incoming[from], from);
    else if (from >= call.comm.peers)
      call.send(outgoing[to], to);
    else
      call.exchange(outgoing[to], to, incoming[from], from);
  }
}

}  // namespace emu::mpi
