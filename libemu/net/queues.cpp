#include "libemu/net/queues.h"

#include <algorithm>

namespace emu {
namespace {

constexpr LinkId kNoCable = UINT32_MAX;

}  // namespace

// Of equal cables with the same flows, the solver may name any, but packets queue before the first.
LinkId Queues::first_bottleneck_of(const Flow& flow) const {
  const auto is_as_full = [&](const Hop& hop) {
    return solver_.flows_on(hop.link) >= solver_.flows_on(flow.bottleneck) &&
           solver_.capacity(hop.link) <= solver_.capacity(flow.bottleneck);
  };
  return std::ranges::find_if(flow.route.hops(), is_as_full)->link;
}

Queues::Crowding Queues::crowding_at(LinkId cable, LinkId came_by, const LoadOf& load_of) {
  Crowding crowding;
  inputs_.clear();
  for (const Flow* flow : solver_.all_on(cable)) {
    if (flow->level == 0) continue;
    const Load load = load_of(*flow);
    if (load.bytes_left <= longest_short_) continue;
    crowding.rate += flow->rate();
    const LinkId bottleneck = first_bottleneck_of(*flow);
    if (!solver_.is_cable(bottleneck) || (spec_.drops() && bottleneck != cable)) continue;
    // Its packets fill every buffer up to its bottleneck.
    LinkId input = kNoCable;
    for (const Hop& hop : flow->route.hops()) {
      if (hop.link == cable || input == bottleneck) break;
      if (solver_.is_cable(hop.link)) input = hop.link;
    }
    if (input == bottleneck) continue;
    if (input == kNoCable)
      crowding.other_lanes += load.transfers;
    else if (input == came_by || spec_.drops())
      crowding.fills_own_lane = true;
    else
      inputs_.push_back(input);
  }
  std::ranges::sort(inputs_);
  crowding.other_lanes += static_cast<double>(std::unique(inputs_.begin(), inputs_.end()) - inputs_.begin());
  return crowding;
}

Seconds Queues::delay_on(const Route& route, const LoadOf& load_of) {
  const auto packet = static_cast<double>(spec_.size), buffer = static_cast<double>(spec_.buffer);
  Seconds delay = 0;
  LinkId came_by = kNoCable;
  BytesPerSecond rate_before = 0;
  for (const Hop& hop : route.hops()) {
    if (!solver_.is_cable(hop.link)) continue;
    const Crowding crowding = crowding_at(hop.link, came_by, load_of);
    const BytesPerSecond capacity = solver_.capacity(hop.link);
    if (crowding.fills_own_lane && spec_.drops())
      delay += buffer / capacity;
    else if (crowding.fills_own_lane)  // with the credit of a cable that is no longer full
      delay += (buffer + cable_latency_ * (solver_.capacity(came_by) - rate_before)) / rate_before;
    else if (crowding.rate > 0)  // a round of the lanes, after the rest of the packet that is on the cable
      delay +=
          crowding.other_lanes * packet / crowding.rate + crowding.rate / capacity * packet / capacity / 2;
    came_by = hop.link;
    rate_before = crowding.rate;
  }
  return delay;
}

Transfer* Queues::behind_others(Transfer& transfer, const Route& route, const LoadOf& load_of) {
  const Seconds delay = delay_on(route, load_of);
  if (delay == 0) return &transfer;
  Straggler& straggler = stragglers_.acquire();
  straggler.queues = this;
  straggler.transfer = &transfer;
  straggler.delay = delay;
  straggler.on_arrival = [](Transfer& arrived) {
    auto& straggler = static_cast<Straggler&>(arrived);
    Engine& engine = straggler.queues->engine_;
    engine.schedule(straggler, engine.now() + straggler.delay);
  };
  straggler.fire = [](Event& event) {
    auto& straggler = static_cast<Straggler&>(event);
    Transfer& late = *straggler.transfer;
    straggler.queues->stragglers_.release(straggler);
    late.on_arrival(late);
  };
  return &straggler;
}

}  // namespace emu
