#include "libemu/net/overflow_watch.h"

#include <algorithm>

#include "libemu/net/carrier.h"

namespace emu {

OverflowWatch::OverflowWatch(Engine& engine, const Platform& platform)
    : engine_(engine), platform_(platform), paths_(platform, solver_), free_at_(solver_.link_count()) {}

void OverflowWatch::note(const Shipment& shipment) {
  if (first_ || shipment.from == shipment.to) return;
  Burst& burst = bursts_.acquire();
  burst.watch = this;
  burst.from = shipment.from;
  burst.to = shipment.to;
  burst.bytes = shipment.bytes;
  burst.fire = [](Event& event) {
    auto& burst = static_cast<Burst&>(event);
    burst.watch->leave(burst);
    burst.watch->bursts_.release(burst);
  };
  engine_.schedule(burst, std::max(shipment.start, engine_.now()));
}

// Bursts are laid end to end on each cable. What is still to leave when the last byte comes is the queue.
void OverflowWatch::leave(const Burst& burst) {
  paths_.find(burst.from, burst.to, route_);
  Seconds last_byte_comes = 0;
  for (const Hop& hop : route_.hops()) {
    if (!solver_.is_cable(hop.link)) continue;
    const BytesPerSecond capacity = solver_.capacity(hop.link);
    Seconds& free_at = free_at_[hop.link];
    free_at = std::max(free_at, engine_.now()) + burst.bytes / capacity;
    const double queue = last_byte_comes > 0 ? (free_at - last_byte_comes) * capacity : 0;
    if (queue > static_cast<double>(platform_.network.packets.buffer) && !first_)
      first_ = Overflow{engine_.now(), paths_.name_of(hop.link, platform_)};
    last_byte_comes = std::max(last_byte_comes, free_at);
  }
  paths_.release(route_);
}

}  // namespace emu
