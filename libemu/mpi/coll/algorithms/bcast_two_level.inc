// Cost: a broadcast among the hosts' leaders, then one within a host; the rules pick each. A root that is not
// a leader first sends to its leader, or in the second form broadcasts to its whole host.
#include "libemu/mpi/coll/selection.h"

namespace emu::mpi {

void bcast_two_level(Collective& call, const Buffer& data, int root) {
  const Hosts& hosts = hosts_of(call);
  Collective host = hosts.within(call);
  Collective leaders = hosts.across(call);
  if (hosts.host_of(root) == leaders.rank && hosts.place_of(root) != 0) {
    if (call.rank == root) host.send(data, 0);
    if (host.rank == 0) host.receive(data, hosts.place_of(root));
  }
  if (host.rank == 0) bcast_by_rules(leaders, data, hosts.host_of(root));
  if (call.rank != root || host.rank == 0) return bcast_by_rules(host, data, 0);
  // The root may have to relay what comes back to it, and its buffer must only be read.
  bcast_by_rules(host, Scratch(data), 0);
}

void bcast_two_level_root_host(Collective& call, const Buffer& data, int root) {
  const Hosts& hosts = hosts_of(call);
  Collective host = hosts.within(call);
  Collective leaders = hosts.across(call);
  const bool goes_first = hosts.host_of(root) == leaders.rank && hosts.place_of(root) != 0;
  if (goes_first) bcast_by_rules(host, data, hosts.place_of(root));
  if (host.rank == 0) bcast_by_rules(leaders, data, hosts.host_of(root));
  if (!goes_first) bcast_by_rules(host, data, 0);
}

}  // namespace emu::mpi
