// The one place where what a core does becomes simulated time. docs/explanation/node.md gives the model.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "libemu/compute/interruptions.h"
#include "libemu/compute/memory_domain.h"
#include "libemu/compute/node_spec.h"
#include "libemu/compute/work.h"

namespace emu {

// Where a rank runs.
struct RankPlace {
  HostId host = 0;
  int slot = 0;
  int domain = 0;          // of that slot
  int cores = 0;           // of the host, or 0 for no limit
  int ranks_per_core = 1;  // that are told to take turns
};

// All the hosts of a job. Where the platform limits nothing, it keeps no records.
class Nodes {
 public:
  Nodes(Engine& engine, const NodeSpec& spec, std::uint64_t seed)
      : engine_(engine), spec_(spec), seed_(seed) {}

  bool needs_places() const {
    return spec_.cores > 0 || spec_.limits_memory() || is_noisy() || spec_.boost != 1;
  }
  void reserve(int most_ranks) { seats_.reserve(most_ranks); }
  void place(std::span<const RankPlace> ranks);
  // Divides one host among `members`. It may be called again, when ranks have come or gone.
  void place_on_host(std::span<const RankPlace> ranks, std::span<const int> members);

  // The running fiber spends the time that this takes. Other fibers may run meanwhile.
  Slowdown perform(const Work& work) {
    if (!seats_.empty() && (work.traffic != 0 || work.kind == Work::Kind::Timed || interrupts()))
      return perform_on_seat(work);
    engine_.advance(work.alone);
    return {};
  }

  bool may_block(const Work& work) const { return work.traffic > 0 && work.kind != Work::Kind::Contended; }

  // Even work of no length may then be delayed.
  bool interrupts() const { return spec_.noise.interruption > 0; }

  // Whether a fiber of that rank has stopped until its work is done. If so, `event` fires then.
  bool awaits_work(int rank) const { return !seats_.empty() && seats_[rank].fibers_at_work > 0; }
  void fire_after_work(int rank, Event& event) { seats_[rank].after_work.push_back(&event); }

  // For a copy that a rank's core makes in the background. False if no other work can slow it; then nothing
  // is started.
  bool start_copy(int rank, Draw& draw, const Work& work, Seconds time);

  // The traffic of one pass over so many bytes: none while they fit the rank's share of the caches.
  double traffic_beyond_cache(int rank, double footprint, double traffic) const {
    // The first test spares small work a look at the rank's record.
    return footprint > least_cache_ && footprint > seats_[rank].cache ? traffic : 0;
  }

  // These are infinite where the platform sets no limit.
  double cache_of(int rank) const { return spec_.limits_memory() ? seats_[rank].cache : kInfinity; }
  double cores_of(int rank) const { return seats_.empty() ? kInfinity : seats_[rank].cores; }

  // Sums over the rank's work so far, for those who time a part of it.
  struct Account {
    Seconds surcharge = 0;  // beyond the work's time alone
    double traffic = 0;
  };
  Account account_of(int rank) const { return seats_.empty() ? Account{} : seats_[rank].account; }

 private:
  struct Seat {
    MemoryDomain* domain = nullptr;  // null if nothing could exceed it
    MemoryDomain* domain_of_threads = nullptr;
    double domains_spanned = 1;  // by its threads
    double cores = kInfinity;
    double cache = kInfinity;
    double boost = 1;
    int fibers_at_work = 0;
    bool is_placed = false;
    Account account;
    Work unsettled;  // what was too small to stop for
    SteadyDraw steady;
    Random random;
    Interruptions interruptions;
    std::vector<Event*> after_work;
  };

  bool is_noisy() const { return interrupts() || spec_.noise.deviation > 0; }
  BytesPerSecond core_bandwidth() const;
  Slowdown perform_on_seat(const Work& work);
  void note_steady(Seat& seat, Seconds time, double traffic) const;
  Slowdown settle(Seat& seat, double threads);

  Engine& engine_;
  const NodeSpec spec_;
  std::uint64_t seed_;
  double least_cache_ = kInfinity;
  std::vector<Seat> seats_;  // by rank
  std::deque<MemoryDomain> domains_;
  std::unordered_map<HostId, std::size_t> first_domains_;
};

}  // namespace emu
