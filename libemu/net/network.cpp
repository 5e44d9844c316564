#include "libemu/net/network.h"

#include <algorithm>
#include <span>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/noise.h"
#include "libemu/net/carrier.h"

namespace emu {

// Times by itself the transfers that share nothing, and hands the others to a carrier.
class Traffic {
 public:
  Traffic(Engine& engine, const Platform& platform)
      : fabric(engine, platform),
        noise_(platform.seed, kMessageNoiseStream),
        hosts_(platform.hosts),
        spec_(platform.network) {
    const bool hosts_have_several_ranks =
        platform.slots_per_host > 1 ||
        std::ranges::any_of(platform.host_groups, [](const HostGroup& group) { return group.slots > 1; });
    if (spec_.batching > 0)
      carrier_ = make_batch_carrier(fabric, spec_.batching);
    else if (hosts_have_several_ranks && !fabric.paths.is_adaptive())
      carrier_ = make_bundle_carrier(fabric, hosts_);
    else
      carrier_ = make_flow_carrier(fabric);
  }

  // `shipment.bytes` are those of the message, before its segment has a say.
  [[gnu::always_inline]] void start(Shipment shipment, const MessageSegment& costs) {
    if (costs.busy_flow_bandwidth != 0 && shipment.start > fabric.engine.now()) [[unlikely]] {
      // Its sender has run ahead, and the rate depends on what the hosts do at the time.
      postpone<&Traffic::start_postponed>(shipment, shipment.start).costs = &costs;
      return;
    }
    const double luck = costs.deviation == 0 ? 1 : 1 + costs.deviation * draw_noise(noise_);
    const Seconds least = luck * shipment.bytes * least_time_per_byte(shipment, costs);
    // Stretching the message, not the links, leaves what it wastes unavailable to other flows.
    shipment.bytes = shipment.bytes * luck / costs.bandwidth_factor;
    shipment.latency_factor = costs.latency_factor * luck;
    least == 0 ? send(shipment) : send_in_at_least(least, shipment);
  }

  Fabric fabric;
  std::function<double(HostId)> load_gauge;

 private:
  struct Throttle : Transfer {
    Traffic* traffic = nullptr;
    Transfer* held = nullptr;
    Seconds until = 0;
  };

  struct Appointment : Event {
    Traffic* traffic = nullptr;
    Shipment shipment;
    const MessageSegment* costs = nullptr;  // if they are yet to be applied
  };

  Seconds least_time_per_byte(const Shipment& shipment, const MessageSegment& costs) const {
    const Seconds quiet = costs.flow_bandwidth == kInfinity ? 0 : 1 / costs.flow_bandwidth;
    if (costs.busy_flow_bandwidth == 0 || !load_gauge) return quiet;
    const double load = (load_gauge(shipment.from) + load_gauge(shipment.to)) / 2;
    return (1 - load) * quiet + load / costs.busy_flow_bandwidth;
  }

  [[gnu::always_inline]] void send(const Shipment& shipment) {
    const HostId from = shipment.from;
    const HostId to = shipment.to;
    EMU_ASSERT(from >= 0 && from < hosts_ && to >= 0 && to < hosts_);
    if (shipment.bytes == 0) {
      deliver_unshared(shipment, fabric.paths.latency(from, to), kInfinity);
    } else if (has_link_to_itself(shipment)) {
      deliver_unshared(shipment, spec_.loopback.latency, spec_.loopback.bandwidth);
    } else if (!spec_.contention) {
      const Seconds latency = fabric.paths.find(from, to, scratch_).latency;
      if (fabric.observer) [[unlikely]]
        fabric.observer->routed(shipment, scratch_, latency, fabric.paths);
      deliver_unshared(shipment, latency, fabric.paths.narrowest(scratch_));
      fabric.paths.release(scratch_);
    } else if (fabric.paths.is_adaptive() && shipment.start > fabric.engine.now()) {
      // Its sender has run ahead, and the route depends on the traffic at the time.
      postpone<&Traffic::depart>(shipment, shipment.start);
    } else {
      carrier_->carry(shipment);
    }
  }

  // The bytes cross the links as fast as those allow, and the arrival waits for the slower ends. For a
  // message that is alone, or on a full link, that gives the time of a flow held to that rate.
  [[gnu::noinline]] void send_in_at_least(Seconds least, Shipment shipment) {
    if (has_link_to_itself(shipment)) {
      shipment.bytes = std::max(shipment.bytes, least * spec_.loopback.bandwidth);
      return send(shipment);
    }
    Throttle& throttle = throttles_.acquire();
    throttle.traffic = this;
    throttle.held = std::exchange(shipment.transfer, &throttle);
    throttle.until =
        shipment.end_of_latency(fabric.paths.latency(shipment.from, shipment.to), fabric.engine.now()) +
        least;
    if (fabric.observer) [[unlikely]]
      fabric.observer->throttled(*throttle.held, throttle, throttle.until);
    throttle.on_arrival = [](Transfer& transfer) {
      auto& throttle = static_cast<Throttle&>(transfer);
      Traffic& traffic = *throttle.traffic;
      traffic.postpone<&Traffic::arrive>({throttle.held},
                                         std::max(throttle.until, traffic.fabric.engine.now()));
      traffic.throttles_.release(throttle);
    };
    send(shipment);
  }

  template <void (Traffic::*Step)(const Appointment&)>
  Appointment& postpone(const Shipment& shipment, Seconds time) {
    Appointment& appointment = appointments_.acquire();
    appointment.traffic = this;
    appointment.shipment = shipment;
    appointment.fire = [](Event& event) {
      auto& appointment = static_cast<Appointment&>(event);
      (appointment.traffic->*Step)(appointment);
      appointment.traffic->appointments_.release(appointment);
    };
    fabric.engine.schedule(appointment, time, [](const Event& event, int depth) {
      prefetch_transfer(*static_cast<const Appointment&>(event).shipment.transfer, depth);
    });
    return appointment;
  }

  bool has_link_to_itself(const Shipment& shipment) const {
    return fabric.paths.uses_loopback(shipment.from, shipment.to) && !spec_.loopback_shared;
  }

  void deliver_unshared(const Shipment& shipment, Seconds latency, BytesPerSecond rate) {
    postpone<&Traffic::arrive>(shipment,
                               shipment.end_of_latency(latency, fabric.engine.now()) + shipment.bytes / rate);
  }

  void start_postponed(const Appointment& due) { start(due.shipment, *due.costs); }
  void depart(const Appointment& due) { carrier_->carry(due.shipment); }
  void arrive(const Appointment& due) { due.shipment.transfer->on_arrival(*due.shipment.transfer); }

  Random noise_;
  HostId hosts_;
  NetworkSpec spec_;
  std::unique_ptr<Carrier> carrier_;
  Pool<Appointment> appointments_;
  Pool<Throttle> throttles_;
  Route scratch_;
};

Network::Network(Engine& engine, const Platform& platform)
    : spec_(platform.network), traffic_(std::make_unique<Traffic>(engine, platform)) {
  EMU_ASSERT(!spec_.remote.segments.empty() && !spec_.local.segments.empty());
  for (const bool local : {false, true})
    for (const MessageSegment& segment : (local ? spec_.local : spec_.remote).segments)
      std::ranges::fill(
          std::span(highest_by_width_[local]).subspan(std::bit_width<std::uint64_t>(segment.from)), &segment);
}

Network::~Network() = default;

Seconds Network::envelope_latency(HostId from, HostId to) const {
  return traffic_->fabric.paths.latency(from, to) * messages(from, to).segments.front().latency_factor;
}

Seconds Network::least_latency(HostId hosts, bool within_hosts) const {
  // In any other topology, no hosts are nearer than the first two.
  if (std::holds_alternative<std::shared_ptr<const GraphSpec>>(spec_.topology)) return 0;
  Seconds least = kInfinity;
  for (HostId to = within_hosts ? 0 : 1; to < std::min<HostId>(hosts, 2); ++to)
    for (const MessageSegment& segment : messages(0, to).segments)
      least = std::min(least, traffic_->fabric.paths.latency(0, to) * segment.latency_factor *
                                  std::max(0.0, 1 - 4 * segment.deviation));
  return least == kInfinity ? 0 : least;
}

void Network::start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start,
                    const MessageSegment& costs) {
  const auto bytes = static_cast<double>(payload + messages(from, to).header);
  traffic_->start({.transfer = &transfer, .from = from, .to = to, .bytes = bytes, .start = start}, costs);
}

void Network::set_observer(NetworkObserver* observer) { traffic_->fabric.observer = observer; }

void Network::set_load_gauge(std::function<double(HostId)> gauge) { traffic_->load_gauge = std::move(gauge); }

const MaxMin::Counters& Network::sharing_counters() const { return traffic_->fabric.solver.counters(); }

}  // namespace emu
