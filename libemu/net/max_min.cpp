#include "libemu/net/max_min.h"

#include <algorithm>
#include <functional>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {

namespace {

// What stands for the bottleneck of a flow that has none yet.
constexpr LinkId kOpen = UINT32_MAX;
constexpr LinkId kNew = UINT32_MAX - 1;

// Without a margin, rounding errors would pass for changes and spread through the whole network. They do
// not pile up, since each level is computed afresh from a link's capacity.
constexpr double kMargin = 1 + 1e-11;

bool exceeds(double a, double b) { return a > b * kMargin; }

}  // namespace

LinkId MaxMin::add_links(std::int64_t count, BytesPerSecond capacity, bool are_cables) {
  EMU_ASSERT(count >= 0 && capacity > 0 && capacity < kInfinity);
  const std::size_t first = links_.size();
  if (first + count > kNew)
    throw InputError(format("the network has more than {} links. Use fewer hosts or cables.", kNew));
  links_.resize(first + count, {.kind = static_cast<std::uint32_t>(capacities_.size())});
  capacities_.push_back(capacity);
  are_cables_.push_back(static_cast<char>(are_cables));
  return first;
}

bool MaxMin::add(Flow& flow) {
  flow.level = 0;
  flow.bottleneck = kNew;
  bool alone = true;
  BytesPerSecond narrowest = kInfinity;
  LinkId bottleneck = kNew;
  for (Hop& hop : flow.route.hops()) {
    Link& link = links_[hop.link];
    if (!link.sole_flow && !link.crowd) [[likely]] {
      link.sole_flow = &flow;
      hop.slot = 0;
      if (capacities_[link.kind] < narrowest) {
        narrowest = capacities_[link.kind];
        bottleneck = hop.link;
      }
    } else {
      alone = false;
      if (!link.crowd) form_crowd(hop.link);
      std::vector<Flow*>& flows = crowds_[link.crowd].flows;
      hop.slot = flows.size();
      flows.push_back(&flow);
    }
  }
  if (alone) {
    EMU_ASSERT(bottleneck != kNew);
    flow.bottleneck = bottleneck;
    flow.level = narrowest / flow.weight;
  } else {
    newcomers_.push_back(&flow);
  }
  return alone;
}

bool MaxMin::add_if_alone(Flow& flow) {
  const std::span<Hop> hops = flow.route.hops();
  BytesPerSecond narrowest = kInfinity;
  for (Hop& hop : hops) {
    Link& link = links_[hop.link];
    // A route that crosses a link twice meets itself there.
    if (link.sole_flow || link.crowd) {
      for (const Hop& taken : std::span(hops.data(), &hop)) links_[taken.link].sole_flow = nullptr;
      return false;
    }
    link.sole_flow = &flow;
    hop.slot = 0;
    if (capacities_[link.kind] < narrowest) flow.bottleneck = hop.link;
    narrowest = std::min(narrowest, capacities_[link.kind]);
  }
  flow.level = narrowest / flow.weight;
  return true;
}

void MaxMin::remove(Flow& flow) {
  EMU_ASSERT(flow.bottleneck < kNew);
  for (const Hop& hop : flow.route.hops()) {
    if (links_[hop.link].crowd)
      leave_crowd(flow, hop);
    else
      links_[hop.link].sole_flow = nullptr;
  }
}

bool MaxMin::reweigh(Flow& flow, double weight) {
  if (flow.bottleneck != kNew) {
    bool alone = true;
    for (const Hop& hop : flow.route.hops()) {
      if (!links_[hop.link].crowd) continue;
      alone = false;
      Crowd& crowd = crowds_[links_[hop.link].crowd];
      crowd.load -= flow.rate();
      relieve(hop.link, crowd);
    }
    if (alone) {
      flow.weight = weight;
      flow.level = capacity(flow.bottleneck) / weight;
      return true;
    }
    flow.level = 0;
    flow.bottleneck = kNew;
    newcomers_.push_back(&flow);
  }
  flow.weight = weight;
  return false;
}

void MaxMin::form_crowd(LinkId link) {
  if (spare_crowds_.empty()) {
    spare_crowds_.push_back(crowds_.size());
    crowds_.emplace_back();
  }
  Link& record = links_[link];
  record.crowd = spare_crowds_.back();
  spare_crowds_.pop_back();
  Crowd& crowd = crowds_[record.crowd];
  crowd.flows.push_back(record.sole_flow);
  crowd.capacity = capacities_[record.kind];
  crowd.load = record.sole_flow->rate();
  crowd.is_bottleneck = record.sole_flow->bottleneck == link;
  record.sole_flow = nullptr;
}

void MaxMin::leave_crowd(const Flow& flow, Hop hop) {
  Link& link = links_[hop.link];
  Crowd& crowd = crowds_[link.crowd];
  Flow* last = crowd.flows.back();
  crowd.flows.pop_back();
  if (crowd.flows.empty()) {
    spare_crowds_.push_back(link.crowd);
    link.crowd = 0;
    return;
  }
  if (hop.slot < crowd.flows.size()) {
    crowd.flows[hop.slot] = last;
    for (Hop& moved : last->route.hops())
      if (moved.link == hop.link && moved.slot == crowd.flows.size()) moved.slot = hop.slot;
  }
  crowd.load -= flow.rate();
  relieve(hop.link, crowd);
}

void MaxMin::relieve(LinkId link, Crowd& crowd) {
  if (!crowd.is_bottleneck) return;
  crowd.is_bottleneck = false;
  relieved_.push_back(link);
}

std::span<const MaxMin::Change> MaxMin::solve() {
  changes_.clear();
  present_level_ = 0;
  for (Flow* flow : newcomers_) open(*flow);
  newcomers_.clear();
  for (;;) {
    open_relieved_links();
    queue_touched_links();
    if (heap_.empty()) break;
    std::pop_heap(heap_.begin(), heap_.end(), std::greater());
    const Candidate lowest = heap_.back();
    heap_.pop_back();
    examine(lowest);
  }
  ++counters_.solves;
  counters_.rates_changed += changes_.size();
  return changes_;
}

void MaxMin::open(Flow& flow) {
  flow.bottleneck = kOpen;
  BytesPerSecond narrowest_shared = kInfinity;
  BytesPerSecond narrowest_own = kInfinity;
  LinkId own_link = 0;
  for (const Hop& hop : flow.route.hops()) {
    const Link& link = links_[hop.link];
    if (link.crowd) {
      Crowd& crowd = crowds_[link.crowd];
      crowd.load -= flow.rate();
      crowd.open_weight += flow.weight;
      ++crowd.open_flows;
      if (!crowd.is_touched) touched_.push_back(hop.link);
      crowd.is_touched = true;
      narrowest_shared = std::min(narrowest_shared, crowd.capacity);
    } else if (capacities_[link.kind] < narrowest_own) {
      narrowest_own = capacities_[link.kind];
      own_link = hop.link;
    }
  }
  // A link that the flow has to itself cannot fill before a shared one that is no wider.
  if (narrowest_own < narrowest_shared) queue({narrowest_own / flow.weight, own_link});
}

void MaxMin::open_relieved_links() {
  for (const LinkId link : relieved_) {
    if (!links_[link].crowd) continue;  // its other flows have left since
    Crowd& crowd = crowds_[links_[link].crowd];
    for (Flow* flow : crowd.flows) {
      if (flow->bottleneck != link) continue;
      if (exceeds(flow->level, present_level_))
        open(*flow);
      else
        crowd.is_bottleneck = true;  // the room gained is a rounding error; reopening might never end
    }
  }
  relieved_.clear();
}

void MaxMin::queue_touched_links() {
  for (const LinkId link : touched_) {
    Crowd& crowd = crowds_[links_[link].crowd];
    crowd.is_touched = false;
    requeue(link, crowd, lower_bound(crowd));
  }
  touched_.clear();
}

void MaxMin::queue(Candidate candidate) {
  heap_.push_back(candidate);
  std::push_heap(heap_.begin(), heap_.end(), std::greater());
}

void MaxMin::requeue(LinkId link, Crowd& crowd, double level) {
  if (level >= crowd.queued_at) return;
  crowd.queued_at = level;
  queue({level, link});
}

void MaxMin::examine(Candidate candidate) {
  const Link& link = links_[candidate.link];
  if (!link.crowd) {
    if (link.sole_flow->bottleneck == kOpen) settle(*link.sole_flow, candidate.link, candidate.level);
    return;
  }
  Crowd& crowd = crowds_[link.crowd];
  if (crowd.queued_at != candidate.level) return;  // superseded by a lower entry
  crowd.queued_at = kInfinity;

  // Flows may have settled since the link was queued. The cheap bound spares most links a scan.
  const auto comes_next = [&](double level) {
    return level < kInfinity && (heap_.empty() || !exceeds(level, heap_.front().level));
  };
  double level = std::max(candidate.level, lower_bound(crowd));
  if (comes_next(level)) level = filling_level(crowd, level);
  if (comes_next(level))
    fill(candidate.link, crowd, level);
  else
    requeue(candidate.link, crowd, level);
}

// Where the link would fill if its open flows had to make do with what the others leave.
double MaxMin::lower_bound(const Crowd& crowd) const {
  if (crowd.open_flows == 0) return exceeds(crowd.load, crowd.capacity) ? present_level_ : kInfinity;
  return std::max(present_level_, (crowd.capacity - crowd.load) / crowd.open_weight);
}

// Where the link fills, if ever. Flows below a guess keep their rates and the others share the rest, which
// gives a higher guess, until no further flow falls below it.
double MaxMin::filling_level(Crowd& crowd, double lower_bound) {
  for (double guess = lower_bound;;) {
    BytesPerSecond load = 0;
    BytesPerSecond load_below = 0;
    double sharing_weight = 0;
    double lowest_above = kInfinity;
    for (const Flow* flow : crowd.flows) {
      if (flow->bottleneck == kOpen) {
        sharing_weight += flow->weight;
        continue;
      }
      load += flow->rate();
      if (flow->level <= guess) {
        load_below += flow->rate();
      } else {
        sharing_weight += flow->weight;
        lowest_above = std::min(lowest_above, flow->level);
      }
    }
    crowd.load = load;  // sheds the drift of the running sum
    if (sharing_weight == 0) return kInfinity;
    guess = (crowd.capacity - load_below) / sharing_weight;
    if (guess <= lowest_above) return guess;
  }
}

void MaxMin::fill(LinkId link, Crowd& crowd, double level) {
  EMU_ASSERT(level > 0);
  crowd.is_bottleneck = false;  // or the flows that it pulls down would seem to make room on it
  for (Flow* flow : crowd.flows)
    if (flow->bottleneck == kOpen || exceeds(flow->level, level)) settle(*flow, link, level);
  crowd.is_bottleneck = true;
}

void MaxMin::settle(Flow& flow, LinkId bottleneck, double level) {
  ++counters_.flows_settled;
  // Ties get the very same level, so that like flows end in one instant and cost one solve.
  if (exceeds(level, present_level_)) present_level_ = level;
  level = present_level_;
  const bool was_open = flow.bottleneck == kOpen;
  const bool falls = exceeds(flow.level, level);
  const BytesPerSecond old_rate = flow.rate();
  flow.bottleneck = bottleneck;
  if (falls || exceeds(level, flow.level)) {
    flow.level = level;
    changes_.push_back({&flow, old_rate});
  }
  const BytesPerSecond added_load = was_open ? flow.rate() : flow.rate() - old_rate;
  for (const Hop& hop : flow.route.hops()) {
    if (!links_[hop.link].crowd) continue;
    Crowd& crowd = crowds_[links_[hop.link].crowd];
    crowd.load += added_load;
    if (was_open) crowd.open_weight = --crowd.open_flows == 0 ? 0 : crowd.open_weight - flow.weight;
    if (falls) relieve(hop.link, crowd);
  }
}

}  // namespace emu
