#include "libemu/trace/rank_times.h"

#include <algorithm>

#include "libemu/mpi/p2p/request.h"

namespace emu::trace {
namespace {

constexpr std::size_t kMostIdleStretches = 128;
constexpr std::size_t kWiresBetweenSettlings = 16;
constexpr Seconds kTooShortToShow = 1e-6;

bool is_polling(Activity activity) { return activity == Activity::Poll || activity == Activity::ClockRead; }

}  // namespace

void RankTimes::begin(int number, const Occupation& occupation, Seconds time) {
  Rank& rank = ranks_[number];
  if (rank.depth++ > 0) return;
  time = std::min(time, horizon_);
  const bool continues_polls =
      is_polling(occupation.activity) && time - rank.held.until < kTooShortToShow &&
      (rank.held.activity == Activity::Poll || rank.held.activity == occupation.activity);
  if (continues_polls) {
    rank.split.compute += time - rank.accounted_until;
    rank.held.until = rank.accounted_until = time;
  } else {
    compute_until(number, time);
  }
  rank.occupation = occupation;
  rank.poll_idle_until = time + occupation.poll_cost;
}

void RankTimes::end(int number, Seconds time) {
  Rank& rank = ranks_[number];
  if (--rank.depth > 0) return;
  time = std::min(time, horizon_);
  const Seconds from = std::exchange(rank.accounted_until, time);
  const auto [activity, name, site, poll_cost] = rank.occupation;
  if (activity != Activity::Kernel || time > from) show(number, {activity, name, from, time});
  if (activity == Activity::Kernel || activity == Activity::Sleep) {
    (activity == Activity::Kernel ? rank.split.kernel : rank.split.waiting) += time - from;
    return;
  }

  const auto [entry, is_new] = site_numbers_.try_emplace({name, site}, sites_.size());
  if (is_new) sites_.push_back({name, site});
  ++sites_[entry->second].calls;
  sites_[entry->second].seconds += time - from;

  rank.split.transfer += time - from;
  if (activity != Activity::Call)
    add_idle(rank, from, activity == Activity::Poll ? std::min(rank.poll_idle_until, time) : time);
  if (activity == Activity::Call || activity == Activity::Poll) settle_wires(number);
  if (is_polling(activity)) return;
  rank.idle.clear();
  rank.wires.clear();
  rank.unsettled_wires = 0;
}

void RankTimes::blocked(int number, Seconds from, Seconds until) {
  Rank& rank = ranks_[number];
  if (rank.depth == 0) {
    begin(number, {Activity::Sleep}, from);
    end(number, until);
  } else if (rank.occupation.activity == Activity::Poll) {
    rank.poll_idle_until = until;
  } else if (rank.occupation.activity == Activity::Call) {
    add_idle(rank, from, until);
    if (rank.wires.size() >= 2 * rank.unsettled_wires + kWiresBetweenSettlings) settle_wires(number);
  }
}

void RankTimes::on_wire(int number, Seconds from, Seconds until, const mpi::Request* request) {
  Rank& rank = ranks_[number];
  ++last_serial_;
  if (request) {
    if (request->abandoned) return;
    if (request->pool_index >= serials_.size()) serials_.resize(request->pool_index + 1);
    serials_[request->pool_index] = last_serial_;
  } else if (rank.wires.size() >= kMostIdleStretches && !rank.wires.back().request) {
    // The target of one-sided operations may stay blocked through millions of them, so they are pooled too.
    Wire& pool = rank.wires.back();
    const Seconds sum = pool.share * (pool.until - pool.from) + until - std::max(from, pool.until);
    pool.until = until;
    if (until > pool.from) pool.share = sum / (until - pool.from);
    return;
  }
  rank.wires.push_back({from, until, request, last_serial_});
}

TimeSplit RankTimes::close(int number, Seconds time) {
  Rank& rank = ranks_[number];
  time = std::max(std::min(time, horizon_), rank.accounted_until);
  if (rank.depth > 0) {
    rank.depth = 1;
    for (Wire& wire : rank.wires) wire.request = nullptr;
    end(number, time);
  }
  compute_until(number, time);
  release_held(number);
  // Rounding can leave either a little below zero.
  rank.split.transfer = std::max(rank.split.transfer, 0.0);
  rank.split.waiting = std::max(rank.split.waiting, 0.0);
  return rank.split;
}

std::vector<SiteCost> RankTimes::costliest_sites(std::size_t most) const {
  std::vector<SiteCost> sites = sites_;
  std::ranges::stable_sort(sites, std::greater(), &SiteCost::seconds);
  sites.resize(std::min(most, sites.size()));
  return sites;
}

void RankTimes::compute_until(int number, Seconds time) {
  Rank& rank = ranks_[number];
  if (time <= rank.accounted_until) return;
  release_held(number);
  timeline_.add_state(number, Timeline::kCompute, rank.accounted_until, time);
  rank.split.compute += time - std::exchange(rank.accounted_until, time);
}

void RankTimes::show(int number, const State& state) {
  State& held = ranks_[number].held;
  const bool joins = is_polling(state.activity)
                         ? held.activity == Activity::Poll || held.activity == state.activity
                         : state.activity == Activity::Kernel && held.activity == Activity::Kernel &&
                               held.name == state.name && state.until - state.from < kTooShortToShow;
  if (joins) {
    held.until = state.until;
  } else {
    release_held(number);
    held = state;
  }
}

void RankTimes::release_held(int number) {
  const State held = std::exchange(ranks_[number].held, {});
  if (held.activity != Activity::Sleep) timeline_.add_state(number, held.name, held.from, held.until);
}

void RankTimes::add_idle(Rank& rank, Seconds from, Seconds until) {
  if (until <= from) return;
  rank.split.transfer -= until - from;
  rank.split.waiting += until - from;
  std::vector<Idle>& idle = rank.idle;
  if (!idle.empty() && idle.back().until == from && idle.back().share == 1) {
    idle.back().until = until;
    return;
  }
  // The older half is pooled in pairs: messages are likelier to cover the newer.
  if (idle.size() >= kMostIdleStretches) {
    const std::size_t pairs = idle.size() / 4;
    for (std::size_t i = 0; i < pairs; ++i) {
      const Idle first = idle[2 * i];
      const Idle second = idle[2 * i + 1];
      const Seconds sum =
          first.share * (first.until - first.from) + second.share * (second.until - second.from);
      idle[i] = {first.from, second.until, sum / (second.until - first.from)};
    }
    idle.erase(idle.begin() + pairs, idle.begin() + 2 * pairs);
  }
  idle.push_back({from, until});
}

void RankTimes::cover(Rank& rank, const Wire& wire) {
  std::vector<Idle>& idle = rank.idle;
  const auto first = std::ranges::upper_bound(idle, wire.from, {}, &Idle::until);
  const auto last = std::ranges::lower_bound(idle, wire.until, {}, &Idle::from);
  if (first >= last) return;
  for (auto stretch = first; stretch != last; ++stretch) {
    const Seconds part = stretch->share * wire.share *
                         (std::min(stretch->until, wire.until) - std::max(stretch->from, wire.from));
    rank.split.waiting -= part;
    rank.split.transfer += part;
  }
  const Idle before{first->from, wire.from, first->share};
  const Idle after{wire.until, last[-1].until, last[-1].share};
  auto place = idle.erase(first, last);
  if (after.from < after.until) place = idle.insert(place, after);
  if (before.from < before.until) idle.insert(place, before);
}

void RankTimes::settle_wires(int number) {
  Rank& rank = ranks_[number];
  std::erase_if(rank.wires, [&](const Wire& wire) {
    const mpi::Request* request = wire.request;
    const bool is_unclaimed = request && request->live && request->done && request->owner == number &&
                              serials_[request->pool_index] == wire.serial;
    if (!is_unclaimed) cover(rank, wire);
    return !is_unclaimed;
  });
  rank.unsettled_wires = rank.wires.size();
}

}  // namespace emu::trace
