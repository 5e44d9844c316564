// Cost: a reduction within a host, then one among the hosts' leaders; the rules pick each. That ends on rank
// 0, and pays T(n) to reach another root. In the second form it ends on the leader of the root's host, and
// that host reduces last.
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

void reduce_two_level(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                      int root) {
  const Hosts& hosts = hosts_of(call);
  Collective host = hosts.within(call);
  Collective leaders = hosts.across(call);
  const Scratch partial(contribution, host.rank == 0 ? contribution.count : 0);
  reduce_by_rules(host, contribution, partial, op, 0);
  if (host.rank == 0) reduce_by_rules(leaders, partial, root == 0 ? result : partial.buffer(), op, 0);
  if (root != 0 && call.rank == 0) call.send(partial, root);
  if (root != 0 && call.rank == root) call.receive(result, 0);
}

void reduce_two_level_root_host(Collective& call, const Buffer& contribution, const Buffer& result,
                                const Op& op, int root) {
  const Hosts& hosts = hosts_of(call);
  Collective host = hosts.within(call);
  Collective leaders = hosts.across(call);
  const bool goes_last = hosts.host_of(root) == leaders.rank;
  const Scratch partial(contribution, host.rank == 0 ? contribution.count : 0);
  if (!goes_last) reduce_by_rules(host, contribution, partial, op, 0);
  if (host.rank == 0)
    reduce_by_rules(leaders, goes_last ? contribution : partial.buffer(), partial, op, hosts.host_of(root));
  if (goes_last)
    reduce_by_rules(host, host.rank == 0 ? partial.buffer() : contribution, result, op, hosts.place_of(root));
}

}  // namespace emu::mpi
