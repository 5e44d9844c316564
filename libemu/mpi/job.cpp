#include "libemu/mpi/job.h"

#include <algorithm>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/engine/shared_cores.h"

namespace emu::mpi {

Job::Job(const Platform& platform, std::span<const HostId> hosts, std::shared_ptr<Selection> selection,
         int most_added)
    : platform(platform),
      spaces(static_cast<int>(hosts.size())),
      nodes(engine, platform.node, platform.seed),
      network(engine, platform, &nodes),
      selection(std::move(selection)) {
  processes_.reserve(hosts.size() + most_added);
  processes_.resize(hosts.size());
  flow_controls_.reserve(most_ranks());
  flow_controls_.resize(size());
  std::vector<int> taken_slots(std::ranges::max(hosts) + 1);
  for (int rank = 0; rank < size(); ++rank) {
    processes_[rank].rank = processes_[rank].main.owner = rank;
    processes_[rank].host = hosts[rank];
    processes_[rank].slot = taken_slots[hosts[rank]]++;
  }
  make_world(0);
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

void Job::make_world(int first) {
  const auto world = std::make_shared<Context>(*this, Group::range(first, size() - first));
  for (Process& process : processes().subspan(first)) process.world = make_comm(world, process.rank - first);
}

int Job::add_world(std::span<const HostId> hosts) {
  const int first = size();
  EMU_ASSERT(first + std::ssize(hosts) <= most_ranks());
  group_ranks_by_host();
  ranks_on_.resize(std::max<std::size_t>(ranks_on_.size(), std::ranges::max(hosts) + 1));
  for (const HostId host : hosts) {
    std::vector<int>& neighbours = ranks_on_[host] = living_on(host);
    std::vector<bool> is_taken(neighbours.size() + 1);
    for (const int rank : neighbours)
      if (processes_[rank].slot < std::ssize(is_taken)) is_taken[processes_[rank].slot] = true;
    Process& process = processes_.emplace_back();
    process.rank = process.main.owner = size() - 1;
    process.host = host;
    process.slot = static_cast<int>(std::ranges::find(is_taken, false) - is_taken.begin());
    neighbours.push_back(process.rank);
    if (!nodes.needs_places()) continue;
    places_.push_back(place_of(process));
    nodes.place_on_host(places_, neighbours);
  }
  flow_controls_.resize(size());
  spaces.folding().set_ranks(size());
  make_world(first);
  if (crowding_.ranks == 0) least_latency_ = network.least_latency(std::ssize(ranks_on_), true);
  return first;
}

// One that has run ahead to its end holds its core until then.
std::vector<int> Job::living_on(HostId host) {
  group_ranks_by_host();
  if (host >= std::ssize(ranks_on_)) return {};
  std::vector<int> living = ranks_on_[host];
  std::erase_if(living, [&](int rank) {
    const Actor& main = processes_[rank].main;
    return main.finished && main.clock <= clock();
  });
  return living;
}

void Job::leave_host() {
  if (!nodes.needs_places()) return;
  engine.catch_up();
  std::vector<int> others = living_on(current().host);
  std::erase(others, current().rank);
  if (!others.empty()) nodes.place_on_host(places_, others);
}

// On first use: most runs need no such lists, and each takes an allocation.
void Job::group_ranks_by_host() {
  if (!ranks_on_.empty()) return;
  ranks_on_.resize(std::ranges::max_element(processes_, {}, &Process::host)->host + 1);
  for (const Process& process : processes_) ranks_on_[process.host].push_back(process.rank);
}

RankPlace Job::place_of(const Process& process) const {
  return {process.host, process.slot, platform.place_of(process.slot).memory_domain,
          platform.group_of(process.host).cores, platform.ranks_per_core};
}

void Job::place_on_nodes() {
  places_.reserve(most_ranks());
  for (const Process& process : processes_) places_.push_back(place_of(process));
  nodes.reserve(most_ranks());
  nodes.place(places_);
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
