#include "libemu/compute/nodes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "libemu/base/noise.h"

namespace emu {
namespace {

// Less traffic than this takes about as long as the switch that sharing would cost the host.
constexpr double kLeastSharedTraffic = 64 << 10;

struct AwaitedDraw : Draw {
  Fiber* fiber = nullptr;
  bool has_ended = false;
};

}  // namespace

BytesPerSecond Nodes::core_bandwidth() const {
  return std::min(spec_.core_bandwidth, spec_.memory_bandwidth / spec_.memory_domains);
}

void Nodes::place(std::span<const RankPlace> ranks) {
  std::vector<int> by_host(ranks.size());
  std::iota(by_host.begin(), by_host.end(), 0);
  std::ranges::stable_sort(by_host, {}, [&](int rank) { return ranks[rank].host; });
  for (auto first = by_host.begin(); first != by_host.end();) {
    const auto end =
        std::find_if(first, by_host.end(), [&](int rank) { return ranks[rank].host != ranks[*first].host; });
    place_on_host(ranks, {first, end});
    first = end;
  }
}

void Nodes::place_on_host(std::span<const RankPlace> ranks, std::span<const int> members) {
  seats_.resize(ranks.size());
  const int count = static_cast<int>(members.size()), cores = ranks[members[0]].cores;
  const int domains = spec_.memory_domains;
  std::vector<int> ranks_in(domains);
  for (const int rank : members) ++ranks_in[ranks[rank].domain];

  const bool shares_memory = count > 1 && spec_.memory_bandwidth < kInfinity;
  const std::size_t first_domain =
      shares_memory ? first_domains_.try_emplace(ranks[members[0]].host, domains_.size()).first->second : 0;
  while (shares_memory && domains_.size() < first_domain + domains)
    domains_.emplace_back(engine_, spec_.memory_bandwidth / domains);

  for (const int rank : members) {
    const RankPlace& place = ranks[rank];
    Seat& seat = seats_[rank];
    if (!std::exchange(seat.is_placed, true)) seat.random = Random(seed_, kFirstNodeNoiseStream + rank);
    // Ranks beyond the cores take turns on them.
    const int running = (count + place.ranks_per_core - 1) / place.ranks_per_core;
    if (cores > 0) seat.cores = std::max(1.0, static_cast<double>(cores) / running);
    if (cores > 1) seat.boost = 1 + (spec_.boost - 1) * std::max(cores - running, 0) / (cores - 1);
    if (spec_.limits_memory())
      seat.cache = static_cast<double>(spec_.cache) / domains / ranks_in[place.domain];
    least_cache_ = std::min(least_cache_, seat.cache);
    seat.domains_spanned = std::max(1.0, static_cast<double>(domains) / count);
    if (!shares_memory) continue;
    const bool is_new = !std::exchange(seat.domain, &domains_[first_domain + place.domain]);
    // Ranks with threads are spread over the host, whatever the binding of those without.
    seat.domain_of_threads = &domains_[first_domain + std::int64_t{place.slot} * domains / count % domains];
    if (is_new && spec_.kernels_are_contended) seat.domain->watch(seat.steady);
  }
}

Slowdown Nodes::perform_on_seat(const Work& work) {
  Fiber& fiber = *engine_.current();
  Seat& seat = seats_[fiber.owner];
  const Seconds start = fiber.clock;
  const double threads = std::min(work.threads, seat.cores);
  Seconds time = work.alone * work.threads / threads;
  if (work.kind == Work::Kind::Timed) {
    time /= seat.boost;
    if (spec_.noise.deviation > 0) time *= 1 + spec_.noise.deviation * draw_noise(seat.random);
  }
  if (work.kind == Work::Kind::Contended) {
    note_steady(seat, time, work.traffic);
    engine_.advance(time);
    return {};
  }
  if (work.traffic > 0) {
    const BytesPerSecond within_reach = spec_.memory_bandwidth / spec_.memory_domains * seat.domains_spanned;
    time = std::max(time, work.traffic / std::min(threads * core_bandwidth(), within_reach));
  }
  if (interrupts()) time += seat.interruptions.delay(start, time, spec_.noise, seat.random);

  fiber.clock += time;
  Slowdown slowdown;
  if (seat.domain && work.traffic > 0) {
    seat.unsettled.alone += time;
    seat.unsettled.traffic += work.traffic;
    if (seat.unsettled.traffic >= kLeastSharedTraffic) slowdown = settle(seat, threads);
  }
  seat.account.surcharge += fiber.clock - start - work.alone;
  seat.account.traffic += work.traffic;
  engine_.advance(0);  // in case the run ends before this
  return slowdown;
}

void Nodes::note_steady(Seat& seat, Seconds time, double traffic) const {
  const Seconds start = engine_.current()->clock;
  if (seat.steady.until <= engine_.now()) seat.steady = {.from = start};
  seat.steady.until = start + time;
  seat.steady.traffic += traffic;
}

// The fiber has run ahead, so the work that it has just been charged for can still begin in its own time.
// Only what it did before it last waited has passed unshared.
Slowdown Nodes::settle(Seat& seat, double threads) {
  Fiber& fiber = *engine_.current();
  const Work work = std::exchange(seat.unsettled, {});
  const Seconds start = std::max(fiber.clock - work.alone, engine_.now());
  const Seconds unshared_end = fiber.clock;
  const bool is_threaded = threads > 1.5;
  const BytesPerSecond demand = work.traffic / work.alone;

  AwaitedDraw draw;
  draw.left = fiber.clock - start;
  draw.demand = is_threaded ? demand / seat.domains_spanned : demand;
  draw.waiting_share = std::min(1.0, demand / (threads * core_bandwidth()));
  draw.fiber = &fiber;
  draw.on_end = [](Draw& ended) {
    auto& draw = static_cast<AwaitedDraw&>(ended);
    draw.has_ended = true;
    draw.fiber->engine->wake(*draw.fiber);
  };
  (is_threaded ? seat.domain_of_threads : seat.domain)->start(draw, start);
  ++seat.fibers_at_work;
  while (!draw.has_ended) engine_.suspend_on_core();
  --seat.fibers_at_work;
  for (Event* event : seat.after_work) engine_.schedule(*event, engine_.now());
  seat.after_work.clear();
  return {work.alone, fiber.clock - unshared_end};
}

bool Nodes::start_copy(int rank, Draw& draw, const Work& work, Seconds time) {
  MemoryDomain* domain = work.traffic > 0 ? seats_[rank].domain : nullptr;
  if (!domain) return false;
  draw.left = work.alone;
  draw.demand = work.traffic / work.alone;
  draw.waiting_share = std::min(1.0, draw.demand / core_bandwidth());
  domain->start(draw, time);
  return true;
}

}  // namespace emu
