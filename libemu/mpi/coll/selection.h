// The collective operations of MPI. Each picks an algorithm for its arguments, and runs it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/coll/hosts.h"
#include "libemu/mpi/coll/rules.h"

namespace emu::mpi {

// What does not matter on the running rank is left empty.
struct CollectiveArguments {
  Blocks outgoing;
  Blocks incoming;  // also the buffer of a broadcast, on every rank
  std::shared_ptr<const Op> op;
  Shares shares;
  int root = 0;
  bool in_place = false;  // `outgoing` is then empty, except in a reduction
};

using CollectiveOperation = void(Collective& call, const CollectiveArguments& arguments);

CollectiveOperation barrier, bcast, gather, gatherv, scatter, scatterv, allgather, allgatherv;
CollectiveOperation alltoall, alltoallv, alltoallw, exchange_with_neighbours;
CollectiveOperation reduce, allreduce, reduce_scatter, reduce_scatter_block, scan, exscan;

// The stages of an algorithm that is made of other collectives. They are neither forced nor counted.
void barrier_by_rules(Collective& call);
void bcast_by_rules(Collective& call, const Buffer& data, int root);
void reduce_by_rules(Collective& call, const Buffer& contribution, const Buffer& result, const Op& op,
                     int root);
void allreduce_by_rules(Collective& call, const Buffer& data, const Op& op);

// A job's rules, and the record of their use.
class Selection {
 public:
  Selection(Rules rules, std::span<const HostId> hosts);

  // Before the first call.
  void replace_rules(Rules rules) { rules_ = std::move(rules); }

  // For a call of the program's.
  const Choice& choose(CollectiveKind kind, const Collective& call, const Facts& facts);
  Rule& first_fit(CollectiveKind kind, const Facts& facts);

  // Intercommunicators have one algorithm for each operation.
  void count_between_groups(CollectiveKind kind, const Collective& call);

  // kSharedHosts and kOneHost.
  unsigned host_traits(const Collective& call);
  const Hosts& hosts_of(const Comm& comm);
  void note_shared_hosts() { hosts_are_shared_ = true; }

  // By operation, then by algorithm. A call counts once, however many ranks make it.
  std::map<std::string, std::map<std::string, std::uint64_t>> calls() const;

  // Told once of each reason why a forced algorithm was not used.
  std::function<void(std::string_view)> warn = [](std::string_view) {};

 private:
  struct KnownGroup {
    std::weak_ptr<const Group> group;
    std::unique_ptr<Hosts> hosts;
  };

  bool is_news(CollectiveKind kind, unsigned reasons);

  Rules rules_;
  PerCollective<std::uint64_t> calls_between_groups_{};
  PerCollective<unsigned> reasons_told_{};
  bool hosts_are_shared_;
  std::unordered_map<const Group*, KnownGroup> groups_;
  std::size_t groups_after_sweep_ = 0;
};

inline const Hosts& hosts_of(const Collective& call) {
  return call.comm.job().selection->hosts_of(call.comm);
}

}  // namespace emu::mpi
