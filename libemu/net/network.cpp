#include "libemu/net/network.h"

#include <algorithm>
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
        noise(platform.seed, kNoiseStream),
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

  void send(const Shipment& shipment) {
    const HostId from = shipment.from;
    const HostId to = shipment.to;
    EMU_ASSERT(from >= 0 && from < hosts_ && to >= 0 && to < hosts_);
    if (shipment.bytes == 0) {
      deliver_unshared(shipment, fabric.paths.latency(from, to), kInfinity);
    } else if (has_link_to_itself(shipment)) {
      deliver_unshared(shipment, spec_.loopback.latency, spec_.loopback.bandwidth);
    } else if (!spec_.contention) {
      const Seconds latency = fabric.paths.find(from, to, scratch_).latency;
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
  // message that is alone, or on a full link, that gives the time of a flow held to `rate`.
  void send_no_faster_than(BytesPerSecond rate, Bytes bytes, Shipment shipment) {
    if (has_link_to_itself(shipment)) {
      shipment.bytes = std::max(shipment.bytes, static_cast<double>(bytes) * spec_.loopback.bandwidth / rate);
      return send(shipment);
    }
    Throttle& throttle = throttles_.acquire();
    throttle.traffic = this;
    throttle.held = std::exchange(shipment.transfer, &throttle);
    throttle.until =
        shipment.end_of_latency(fabric.paths.latency(shipment.from, shipment.to), fabric.engine.now()) +
        static_cast<double>(bytes) / rate;
    throttle.on_arrival = [](Transfer& transfer) {
      auto& throttle = static_cast<Throttle&>(transfer);
      Traffic& traffic = *throttle.traffic;
      traffic.postpone<&Traffic::arrive>({throttle.held},
                                         std::max(throttle.until, traffic.fabric.engine.now()));
      traffic.throttles_.release(throttle);
    };
    send(shipment);
  }

  Fabric fabric;
  Random noise;

 private:
  // Apart from the streams of the ranks.
  static constexpr std::uint64_t kNoiseStream = std::uint64_t{1} << 33;

  struct Throttle : Transfer {
    Traffic* traffic = nullptr;
    Transfer* held = nullptr;
    Seconds until = 0;
  };

  struct alignas(64) Appointment : Event {
    Traffic* traffic = nullptr;
    Shipment shipment;
  };

  template <void (Traffic::*Step)(const Shipment&)>
  void postpone(const Shipment& shipment, Seconds time) {
    Appointment& appointment = appointments_.acquire();
    appointment.traffic = this;
    appointment.shipment = shipment;
    appointment.fire = [](Event& event) {
      auto& appointment = static_cast<Appointment&>(event);
      (appointment.traffic->*Step)(appointment.shipment);
      appointment.traffic->appointments_.release(appointment);
    };
    fabric.engine.schedule(appointment, time, [](const Event& event, int depth) {
      prefetch_transfer(*static_cast<const Appointment&>(event).shipment.transfer, depth);
    });
  }

  bool has_link_to_itself(const Shipment& shipment) const {
    return fabric.paths.uses_loopback(shipment.from, shipment.to) && !spec_.loopback_shared;
  }

  void deliver_unshared(const Shipment& shipment, Seconds latency, BytesPerSecond rate) {
    postpone<&Traffic::arrive>(shipment,
                               shipment.end_of_latency(latency, fabric.engine.now()) + shipment.bytes / rate);
  }

  void depart(const Shipment& shipment) { carrier_->carry(shipment); }
  void arrive(const Shipment& shipment) { shipment.transfer->on_arrival(*shipment.transfer); }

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
}

Network::~Network() = default;

Seconds Network::envelope_latency(HostId from, HostId to) const {
  return traffic_->fabric.paths.latency(from, to) * messages(from, to).segments.front().latency_factor;
}

void Network::start(Transfer& transfer, HostId from, HostId to, Bytes payload, Seconds start) {
  const MessageSegment& costs = segment(from, to, payload);
  const Bytes bytes = payload + messages(from, to).header;
  const double luck = costs.deviation == 0 ? 1 : 1 + costs.deviation * draw_noise(traffic_->noise);
  // Stretching the message, not the links, leaves what it wastes unavailable to other flows.
  const double stretched = static_cast<double>(bytes) * luck / costs.bandwidth_factor;
  const Shipment shipment{&transfer, from, to, stretched, costs.latency_factor * luck, start};
  if (costs.flow_bandwidth == kInfinity)
    traffic_->send(shipment);
  else
    traffic_->send_no_faster_than(costs.flow_bandwidth / luck, bytes, shipment);
}

const MaxMin::Counters& Network::sharing_counters() const { return traffic_->fabric.solver.counters(); }

}  // namespace emu
