#include "libemu/mpi/job.h"

#include <algorithm>
#include <utility>

#include "libemu/engine/shared_cores.h"

namespace emu::mpi {

Job::Job(const Platform& platform, std::span<const HostId> hosts, std::shared_ptr<Selection> selection)
    : platform(platform),
      spaces(static_cast<int>(hosts.size())),
      nodes(engine, platform.node, platform.seed),
      network(engine, platform, &nodes),
      selection(std::move(selection)),
      processes_(hosts.size()),
      flow_controls_(hosts.size()) {
  std::vector<int> taken_slots(std::ranges::max(hosts) + 1);
  for (int rank = 0; rank < size(); ++rank) {
    processes_[rank].rank = processes_[rank].main.owner = rank;
    processes_[rank].host = hosts[rank];
    processes_[rank].slot = taken_slots[hosts[rank]]++;
  }
  const auto world = std::make_shared<Context>(*this, Group::range(0, size()));
  for (Process& process : processes_) process.world = make_comm(world, process.rank);
  for (HostId host = 0; host < std::ssize(taken_slots); ++host) {
    const int ranks = taken_slots[host], cores = ranks > 1 ? platform.cores_for(host, ranks) : ranks;
    if (ranks > cores && ranks > crowding_.ranks) crowding_ = {ranks, cores};
  }
  if (nodes.needs_places()) place_on_nodes();
  if (crowding_.ranks > 0)
    share_cores();
  else
    least_latency_ = network.least_latency(std::ssize(taken_slots), std::ranges::max(taken_slots) > 1);
  network.set_load_gauge([this](HostId host) { return load_of(host); });
}

// On first use: most runs need no such lists, and each takes an allocation.
void Job::group_ranks_by_host() {
  if (!ranks_on_.empty()) return;
  ranks_on_.resize(std::ranges::max_element(processes_, {}, &Process::host)->host + 1);
  for (const Process& process : processes_) ranks_on_[process.host].push_back(process.rank);
}

void Job::place_on_nodes() {
  std::vector<RankPlace> places;
  places.reserve(size());
  for (const Process& process : processes_)
    places.push_back({process.host, process.slot, platform.place_of(process.slot).memory_domain,
                      platform.group_of(process.host).cores, platform.ranks_per_core});
  nodes.place(places);
}

void Job::share_cores() {
  group_ranks_by_host();
  shared_cores_ = std::make_shared<SharedCores>(engine, size(), platform.calls.context_switch);
  engine.set_shared_cores(*shared_cores_);
  for (const std::vector<int>& ranks : ranks_on_) {
    std::vector<Fiber*> fibers(ranks.size());
    std::ranges::transform(ranks, fibers.begin(), [this](int rank) { return &processes_[rank].main; });
    if (ranks.size() > 1)
      shared_cores_->add_pool(platform.cores_for(processes_[ranks[0]].host, static_cast<int>(ranks.size())),
                              fibers);
  }
}

// A rank whose clock is ahead of the world's is still at work, whatever it has gone on to wait for.
double Job::load_of(HostId host) {
  group_ranks_by_host();
  int working = 0;
  for (const int rank : ranks_on_[host])
    working += processes_[rank].main.clock > engine.now() || nodes.awaits_work(rank);
  const HostGroup group = platform.group_of(host);
  const int cores = group.cores > 0
                        ? group.cores
                        : platform.cores_for(host, std::max<int>(group.slots, std::ssize(ranks_on_[host])));
  return cores == 1 ? 0 : std::min(1.0, static_cast<double>(working) / (cores - 1));
}

Comm& Job::self_of(Process& process) {
  if (!process.self)
    process.self = make_comm(std::make_shared<Context>(*this, Group::range(process.rank, 1)), 0);
  return *process.self;
}

Seconds Job::latest_clock() const {
  Seconds latest = 0;
  for (const Process& process : processes_) latest = std::max(latest, process.main.clock);
  return latest;
}

}  // namespace emu::mpi
