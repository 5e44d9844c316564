// Cost: about ((p - 1) / k) T(kb). A rank keeps k receives and k sends in flight, and replaces each as soon
// as it ends, so there are no stages to wait for.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/p2p/request_set.h"

namespace emu::mpi {

void alltoall_linear_sync(Collective& call, const Blocks& outgoing, const Blocks& incoming, Tuning tuning) {
  Job& job = call.comm.job();
  call.copy(incoming[call.rank], outgoing[call.rank]);
  const int window = std::min(tuning.k, call.size - 1);
  int receives = 0;
  int sends = 0;
  const auto start_next = [&](int slot) -> Request* {
    int& distance = slot < window ? receives : sends;
    if (distance == call.size - 1) return nullptr;
    const int peer = slot < window ? call.after(++distance) : call.before(++distance);
    return slot < window ? &call.start_receive(incoming[peer], peer) : &call.start_send(outgoing[peer], peer);
  };
  RequestSet slots;
  slots.resize(2 * window);
  for (int slot = 0; slot < 2 * window; ++slot) slots.put(slot, start_next(slot));

  Status failed;
  for (int left = 2 * (call.size - 1); left > 0;) {
    slots.wait_for_any(job);
    slots.vacated.clear();
    for (int slot = slots.next_done(); slot != RequestSet::kNone; slot = slots.next_done(slot + 1)) {
      if (const Status status = finish(job, *slots[slot]); status.error != ErrorClass::None) failed = status;
      slots.put(slot, start_next(slot));
      --left;
    }
  }
  check_length(failed);
}

}  // namespace emu::mpi
