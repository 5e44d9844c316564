// Cost: a barrier within a host, one among the hosts' leaders, and a broadcast of one byte within a host. The
// rules pick each.
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

void barrier_two_level(Collective& call) {
  const Hosts& hosts = hosts_of(call);
  Collective host = hosts.within(call);
  Collective leaders = hosts.across(call);
  barrier_by_rules(host);
  if (host.rank == 0) barrier_by_rules(leaders);
  bcast_by_rules(host, hollow_buffer(1), 0);
}

}  // namespace emu::mpi
