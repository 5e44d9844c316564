// Collectives on an intercommunicator. Rank 0 leads each group: only leaders and roots receive from the
// other.
//
// Cost: T(n) across, plus a binomial tree within a group for each time that data is collected or spread
// there. An allgather collects linearly, on the other group's leader.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/collectives.h"

namespace emu::mpi {

void barrier_between_groups(Collective& call) {
  Collective group = call.local_side();
  const Buffer signal = hollow_buffer(0);
  barrier_dissemination(group);
  if (call.rank == 0) call.exchange(signal, 0, signal, 0);
  bcast_binomial(group, signal, 0);
}

void bcast_between_groups(Collective& call, const Buffer& data, int root) {
  if (root == kNobody) return;
  if (root == kRootHere) return call.send(data, 0);
  if (call.rank == 0) call.receive(data, root);
  Collective group = call.local_side();
  bcast_binomial(group, data, 0);
}

void reduce_between_groups(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                           int root) {
  if (root == kNobody) return;
  if (root == kRootHere) return call.receive(result, 0);
  Collective group = call.local_side();
  const Scratch ours(contribution, call.rank == 0 ? contribution.count : 0);
  reduce_binomial(group, contribution, ours, op, 0);
  if (call.rank == 0) call.send(ours, root);
}

void allreduce_between_groups(Collective& call, const Buffer& contribution, const Buffer& result,
                              const Op& op) {
  Collective group = call.local_side();
  const Scratch ours(contribution, call.rank == 0 ? contribution.count : 0);
  reduce_binomial(group, contribution, ours, op, 0);
  if (call.rank == 0) call.exchange(ours, 0, result, 0);
  bcast_binomial(group, result, 0);
}

void allgather_between_groups(Collective& call, const Buffer& own, const Blocks& all) {
  Batch batch(call);
  for (int peer = 0; call.rank == 0 && peer < call.comm.peers; ++peer) batch.receive(all[peer], peer);
  batch.send(own, 0);
  batch.finish();

  Collective group = call.local_side();
  const Bundle theirs(call, all, 0, call.comm.peers);
  bcast_binomial(group, call.rank == 0 ? theirs.pack() : theirs.buffer(), 0);
  theirs.unpack();
}

}  // namespace emu::mpi
