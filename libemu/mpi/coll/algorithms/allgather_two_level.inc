// Cost: a binomial gather within each host, an exchange among the hosts' leaders, and a binomial broadcast
// of pb bytes within each host. The leaders use Bruck's allgather; or, in the second form, a binomial gather
// and broadcast too.
#include "libemu/mpi/coll/bundle.h"
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

namespace {

// Member i of `part` holds the blocks from start(i) up to start(i + 1). Its member 0 ends up with them all.
template <typename Start>
void gather_runs(Collective& whole, Collective& part, const Blocks& all, Start start) {
  const auto run = [&](int first, int members) {
    return Bundle(whole, all, start(first), start(std::min(first + members, part.size)) - start(first));
  };
  for (int bit = 1; bit < part.size; bit *= 2) {
    if ((part.rank & bit) != 0) return part.send(run(part.rank, bit).pack(), part.rank - bit);
    if (part.rank + bit >= part.size) continue;
    const Bundle theirs = run(part.rank + bit, bit);
    part.receive(theirs.buffer(), part.rank + bit);
    theirs.unpack();
  }
}

void spread_all(Collective& whole, Collective& part, const Blocks& all) {
  if (part.size == 1) return;
  const Bundle everything(whole, all, 0, whole.size);
  bcast_binomial(part, part.rank == 0 ? everything.pack() : everything.buffer(), 0);
  if (part.rank != 0) everything.unpack();
}

void exchange_among_leaders(Collective& whole, Collective& leaders, const Blocks& all, const Hosts& hosts) {
  const auto run = [&](int first, int number) {
    const int end = first + number;
    const int blocks = hosts.ranks_before(end % leaders.size) + (end < leaders.size ? 0 : whole.size);
    return Bundle(whole, all, hosts.ranks_before(first), blocks - hosts.ranks_before(first));
  };
  for (int distance = 1; distance < leaders.size; distance *= 2) {
    const int number = std::min(distance, leaders.size - distance);
    const Bundle theirs = run(leaders.after(distance), number);
    leaders.exchange(run(leaders.rank, number).pack(), leaders.before(distance), theirs.buffer(),
                     leaders.after(distance));
    theirs.unpack();
  }
}

}  // namespace

void allgather_two_level(Collective& call, const Blocks& all, bool through_root) {
  const Hosts& hosts = hosts_of(call);
  Collective host = hosts.within(call);
  Collective leaders = hosts.across(call);
  const Blocks by_host =
      hosts.are_consecutive() ? all : Blocks(call.size, [&](int i) { return all[hosts.rank_at(i)]; });

  gather_runs(call, host, by_host, [&](int place) { return hosts.ranks_before(leaders.rank) + place; });
  if (host.rank == 0 && through_root) {
    gather_runs(call, leaders, by_host, [&](int leader) { return hosts.ranks_before(leader); });
    spread_all(call, leaders, by_host);
  } else if (host.rank == 0) {
    exchange_among_leaders(call, leaders, by_host, hosts);
  }
  spread_all(call, host, by_host);
  Job& job = call.comm.job();
  if (host.rank != 0)
    job.perform({static_cast<double>(all.total_size()) / job.platform.node.shared_buffer_bandwidth});
}

}  // namespace emu::mpi
