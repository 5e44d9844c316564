#include "libemu/net/network.h"

#include <algorithm>

#include <optional>
#include "libemu/base/error.h"
#include "libemu/net/topology.h"

namespace emu {

class Traffic {
 public:
  Traffic(Engine& engine, const Platform& platform);
  void start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start,
             const MessageSegment& costs);

  // One transfer under way. Its event is first the end of the latency, then the end of the flow.
  struct alignas(64) Passage : Event, Flow {
    Traffic* network = nullptr;
    Transfer* transfer = nullptr;
    double bytes_left = 0;  // at the time below
    Seconds updated = 0;
  };
  static_assert(sizeof(Passage) == 128, "a transfer should fill two cache lines");

  struct Resharing : Event {
    Traffic* network = nullptr;
    bool requested = false;
  };

  const MessageSpec& messages(HostId from, HostId to) const {
    return from == to ? spec_.local : spec_.remote;
  }

  Seconds find_route(HostId from, HostId to, Route& route);
  void begin_flow(Passage& passage);
  void end_flow(Passage& passage);
  void deliver(Passage& passage);
  static void prefetch_arrival(const Event& event, int depth);
  void request_resharing();
  void reshare();

  template <void (Traffic::*Step)(Passage&)>
  static void fire(Event& event);

  Engine& engine_;
  HostId hosts_;
  NetworkSpec spec_;
  MaxMin solver_;
  std::unique_ptr<Topology> topology_;
  std::optional<LinkId> first_limiter_;   // one for each host, if any
  std::optional<LinkId> first_loopback_;  // likewise
  Pool<Passage> passages_;
  Resharing resharing_;
};

Traffic::Traffic(Engine& engine, const Platform& platform)
    : engine_(engine), hosts_(platform.hosts), spec_(platform.network) {
  EMU_ASSERT(!spec_.remote.segments.empty() && !spec_.local.segments.empty());
  topology_ = make_topology(platform, solver_);
  if (spec_.host_limiter < kInfinity) first_limiter_ = solver_.add_links(hosts_, spec_.host_limiter);
  if (spec_.loopback_shared) first_loopback_ = solver_.add_links(hosts_, spec_.loopback.bandwidth);
  resharing_.network = this;
  resharing_.fire = [](Event& event) { static_cast<Resharing&>(event).network->reshare(); };
}

template <void (Traffic::*Step)(Traffic::Passage&)>
void Traffic::fire(Event& event) {
  auto& passage = static_cast<Passage&>(event);
  (passage.network->*Step)(passage);
}

void Traffic::start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start,
                    const MessageSegment& costs) {
  EMU_ASSERT(from >= 0 && from < hosts_ && to >= 0 && to < hosts_);
  Passage& passage = passages_.acquire();
  passage.network = this;
  passage.transfer = &transfer;

  const Seconds latency = find_route(from, to, passage.route);
  const Seconds flow_start = std::max(start + costs.latency_factor * latency, engine_.now());
  // Stretching the message, not the links, leaves what it wastes unavailable to other flows.
  const double bytes = static_cast<double>(payload + messages(from, to).header) / costs.bandwidth_factor;

  if (bytes == 0) {
    passage.fire = fire<&Traffic::deliver>;
    engine_.schedule(passage, flow_start, prefetch_arrival);
  } else if (!spec_.contention || (from == to && !first_loopback_)) {
    const BytesPerSecond rate =
        from == to ? spec_.loopback.bandwidth : std::min(spec_.link.bandwidth, spec_.host_limiter);
    passage.fire = fire<&Traffic::deliver>;
    engine_.schedule(passage, flow_start + bytes / rate, prefetch_arrival);
  } else {
    passage.bytes_left = bytes;
    passage.weight = spec_.sharing == Sharing::InverseLatency && latency > 0 ? 1 / latency : 1;
    passage.fire = fire<&Traffic::begin_flow>;
    solver_.prefetch_links(passage, 0);
    engine_.schedule(passage, flow_start);
  }
}

Seconds Traffic::find_route(HostId from, HostId to, Route& route) {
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

void Traffic::begin_flow(Passage& passage) {
  passage.updated = engine_.now();
  passage.fire = fire<&Traffic::end_flow>;
  if (solver_.add(passage))
    engine_.schedule(passage, passage.updated + passage.bytes_left / passage.rate(), prefetch_arrival);
  else
    request_resharing();
}

// The event alone decides that a flow is over, so no remainder left by rounding can keep it alive.
void Traffic::end_flow(Passage& passage) {
  solver_.remove(passage);
  if (solver_.needs_solving()) request_resharing();
  deliver(passage);
}

void Traffic::deliver(Passage& passage) {
  Transfer& transfer = *passage.transfer;
  passages_.release(passage);
  transfer.on_arrival(transfer);
}

void Traffic::prefetch_arrival(const Event& event, int depth) {
  const auto& passage = static_cast<const Passage&>(event);
  if (depth <= 3) passage.network->solver_.prefetch_links(passage, depth - 1);
  if (depth == 1)
    prefetch<2>(passage.transfer);
  else if (passage.transfer->prefetch)
    passage.transfer->prefetch(*passage.transfer, depth - 1);
}

void Traffic::request_resharing() {
  if (resharing_.requested) return;
  resharing_.requested = true;
  engine_.at_end_of_instant(resharing_);
}

void Traffic::reshare() {
  resharing_.requested = false;
  const Seconds now = engine_.now();
  for (const auto& [flow, old_rate] : solver_.solve()) {
    auto& passage = static_cast<Passage&>(*flow);
    passage.bytes_left = std::max(0.0, passage.bytes_left - old_rate * (now - passage.updated));
    passage.updated = now;
    engine_.schedule(passage, now + passage.bytes_left / passage.rate(), prefetch_arrival);
  }
}

Network::Network(Engine& engine, const Platform& platform)
    : spec_(platform.network), traffic_(std::make_unique<Traffic>(engine, platform)) {}
Network::~Network() = default;
Seconds Network::envelope_latency(HostId from, HostId to) const {
  const Seconds latency = from == to ? spec_.loopback.latency : traffic_->topology_->latency(from, to);
  return latency * messages(from, to).segments.front().latency_factor;
}
void Network::start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start) {
  traffic_->start(transfer, from, to, payload, start, segment(from, to, payload));
}
const MaxMin::Counters& Network::sharing_counters() const { return traffic_->solver_.counters(); }

}  // namespace emu
