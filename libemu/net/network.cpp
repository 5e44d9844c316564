#include "libemu/net/network.h"

#include <algorithm>

#include "libemu/base/error.h"

namespace emu {

Network::Network(Engine& engine, const Platform& platform)
    : engine_(engine), hosts_(platform.hosts), spec_(platform.network) {
  EMU_ASSERT(!spec_.remote.segments.empty() && !spec_.local.segments.empty());
  topology_ = std::visit([&](const auto& shape) { return make_topology(shape, hosts_, spec_.link, solver_); },
                         spec_.topology);
  if (spec_.host_limiter < kInfinity) first_limiter_ = solver_.add_links(hosts_, spec_.host_limiter);
  if (spec_.loopback_shared) first_loopback_ = solver_.add_links(hosts_, spec_.loopback.bandwidth);
  resharing_.network = this;
  resharing_.fire = [](Event& event) { static_cast<Resharing&>(event).network->reshare(); };
}

template <void (Network::*Step)(Network::Passage&)>
void Network::fire(Event& event) {
  auto& passage = static_cast<Passage&>(event);
  (passage.network->*Step)(passage);
}

void Network::start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start) {
  EMU_ASSERT(from >= 0 && from < hosts_ && to >= 0 && to < hosts_);
  Passage& passage = passages_.acquire();
  passage.network = this;
  passage.transfer = &transfer;

  const MessageSegment& costs = segment(from, to, payload);
  const Seconds latency = find_route(from, to, passage.route);
  const Seconds flow_start = std::max(start + costs.latency_factor * latency, engine_.now());
  // Stretching the message, not the links, leaves what it wastes unavailable to other flows.
  const double bytes = static_cast<double>(payload + messages(from, to).header) / costs.bandwidth_factor;

  if (bytes == 0) {
    passage.fire = fire<&Network::deliver>;
    engine_.schedule(passage, flow_start, prefetch_arrival);
  } else if (!spec_.contention || (from == to && !first_loopback_)) {
    const BytesPerSecond rate =
        from == to ? spec_.loopback.bandwidth : std::min(spec_.link.bandwidth, spec_.host_limiter);
    passage.fire = fire<&Network::deliver>;
    engine_.schedule(passage, flow_start + bytes / rate, prefetch_arrival);
  } else {
    passage.bytes_left = bytes;
    passage.weight = spec_.sharing == Sharing::InverseLatency && latency > 0 ? 1 / latency : 1;
    passage.fire = fire<&Network::begin_flow>;
    solver_.prefetch_links(passage, 0);
    engine_.schedule(passage, flow_start);
  }
}

Seconds Network::find_route(HostId from, HostId to, Route& route) {
  route.clear();
  if (from == to) {
    if (first_loopback_) route.append(*first_loopback_ + from);
    return spec_.loopback.latency;
  }
  if (first_limiter_) {
    route.append(*first_limiter_ + from);
    route.append(*first_limiter_ + to);
  }
  return topology_->route(from, to, route);
}

void Network::begin_flow(Passage& passage) {
  passage.updated = engine_.now();
  passage.fire = fire<&Network::end_flow>;
  if (solver_.add(passage))
    engine_.schedule(passage, passage.updated + passage.bytes_left / passage.rate(), prefetch_arrival);
  else
    request_resharing();
}

// The event alone decides that a flow is over, so no remainder left by rounding can keep it alive.
void Network::end_flow(Passage& passage) {
  solver_.remove(passage);
  if (solver_.needs_solving()) request_resharing();
  deliver(passage);
}

void Network::deliver(Passage& passage) {
  Transfer& transfer = *passage.transfer;
  passages_.release(passage);
  transfer.on_arrival(transfer);
}

void Network::prefetch_arrival(const Event& event, int depth) {
  const auto& passage = static_cast<const Passage&>(event);
  if (depth <= 3) passage.network->solver_.prefetch_links(passage, depth - 1);
  if (depth == 1)
    prefetch<2>(passage.transfer);
  else if (passage.transfer->prefetch)
    passage.transfer->prefetch(*passage.transfer, depth - 1);
}

void Network::request_resharing() {
  if (resharing_.requested) return;
  resharing_.requested = true;
  engine_.at_end_of_instant(resharing_);
}

void Network::reshare() {
  resharing_.requested = false;
  const Seconds now = engine_.now();
  for (const auto& [flow, old_rate] : solver_.solve()) {
    auto& passage = static_cast<Passage&>(*flow);
    passage.bytes_left = std::max(0.0, passage.bytes_left - old_rate * (now - passage.updated));
    passage.updated = now;
    engine_.schedule(passage, now + passage.bytes_left / passage.rate(), prefetch_arrival);
  }
}

}  // namespace emu
