// Cost: a reduction within a host, an allreduce among the hosts' leaders, and a broadcast within a host. The
// rules pick each.
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

void allreduce_two_level(Collective& call, const Buffer& data, const Op& op) {
  const Hosts& hosts = hosts_of(call);
  Collective host = hosts.within(call);
  Collective leaders = hosts.across(call);
  reduce_by_rules(host, data, data, op, 0);
  if (host.rank == 0) allreduce_by_rules(leaders, data, op);
  bcast_by_rules(host, data, 0);
}

}  // namespace emu::mpi
