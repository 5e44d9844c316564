#include "libemu/net/network.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/noise.h"
#include "libemu/compute/nodes.h"
#include "libemu/net/carrier.h"
#include "libemu/net/endpoints.h"
#include "libemu/net/idle_paths.h"
#include "libemu/net/overflow_watch.h"
#include "libemu/net/sharing_choice.h"

namespace emu {

static bool has_shared_hosts(const Platform& platform) {
  return platform.slots_per_host > 1 ||
         std::ranges::any_of(platform.host_groups, [](const HostGroup& group) { return group.slots > 1; });
}

// Times by itself the transfers that share nothing, and hands the others to a carrier.
class Traffic {
 public:
  Traffic(Engine& engine, const Platform& platform, const Network& network, Nodes* nodes)
      : fabric(engine, platform),
        platform_(platform),
        network_(network),
        nodes_(nodes),
        noise_(platform.seed, kMessageNoiseStream),
        hosts_(platform.hosts),
        spec_(platform.network),
        sharing_(fabric, platform, has_shared_hosts(platform) && !fabric.paths.is_adaptive()) {
    const bool hosts_have_several_ranks = has_shared_hosts(platform);
    // A lone rank is held by its own overheads, and has only its own rail.
    if (!hosts_have_several_ranks) spec_.rails = 1;
    if (hosts_have_several_ranks && spec_.contention) card_gap_ = 1 / (spec_.message_rate * spec_.rails);
    ends_limit_all_ = card_gap_ > 0 || spec_.rails > 1;
    if (spec_.packets.drops() && !spec_.packets.are_simulated)
      overflows = std::make_unique<OverflowWatch>(engine, platform);
    is_watched = overflows != nullptr;
  }

  [[gnu::always_inline]] void start(const Departure& departure, Bytes header) {
    const MessageSegment& costs = *departure.costs;
    if (costs.busy_flow_bandwidth != 0 && departure.start > fabric.engine.now()) [[unlikely]]
      return start_later(departure);
    const double luck = costs.deviation == 0 ? 1 : 1 + costs.deviation * draw_noise(noise_);
    const double bytes = static_cast<double>(departure.payload + header) * luck;
    // Stretching the message, not the links, leaves what it wastes unavailable to other flows.
    const Shipment shipment{departure.transfer,
                            departure.from,
                            departure.to,
                            bytes / costs.bandwidth_factor,
                            costs.latency_factor * luck,
                            departure.start + costs.delay * luck};
    if (departure.price) [[unlikely]]
      quote(departure, shipment, bytes);
    if (has_link_to_itself(shipment))
      copy_within_host(departure, shipment, bytes);
    else if (ends_limit_all_ || costs.flow_bandwidth != kInfinity || costs.busy_flow_bandwidth != 0)
      send_between_ends(departure, shipment, bytes);
    else
      send(shipment);
  }

  Fabric fabric;
  std::function<double(HostId)> load_gauge;
  std::unique_ptr<OverflowWatch> overflows;
  Network::ByteMeter byte_meter;
  bool is_watched = false;  // by either of those two

 private:
  // Holds an arrival back until the two ends have done their part. Its event is the end of that.
  struct Throttle : Transfer, Draw {
    Traffic* traffic = nullptr;
    Departure departure{};
    Seconds began = 0;  // at the end of the latency
    Seconds busy = 0;   // what it takes of a core
  };

  // It arrives once for each.
  struct Parts : Transfer {
    Traffic* traffic = nullptr;
    Transfer* transfer = nullptr;
    int under_way = 0;
  };

  struct Appointment : Event {
    Traffic* traffic = nullptr;
    Shipment shipment;
  };

  template <void (Traffic::*Step)(Throttle&), typename Base = Event>
  static void step(Base& base) {
    auto& throttle = static_cast<Throttle&>(base);
    (throttle.traffic->*Step)(throttle);
  }

  template <void (Traffic::*Step)(Throttle&)>
  void schedule(Throttle& throttle, Seconds time) {
    throttle.fire = step<Step>;
    fabric.engine.schedule(throttle, time, [](const Event& event, int depth) {
      prefetch_transfer(*static_cast<const Throttle&>(event).departure.transfer, depth);
    });
  }

  Throttle& hold(const Departure& departure, Seconds began = 0, Seconds busy = 0) {
    Throttle& throttle = throttles_.acquire();
    throttle.traffic = this;
    throttle.departure = departure;
    throttle.began = began;
    throttle.busy = busy;
    return throttle;
  }

  void release(Throttle& throttle) {
    Transfer& transfer = *throttle.departure.transfer;
    throttles_.release(throttle);
    transfer.on_arrival(transfer);
  }

  void release_at(Throttle& throttle, Seconds time) {
    time > fabric.engine.now() ? schedule<&Traffic::release>(throttle, time) : release(throttle);
  }

  // Its sender has run ahead, and the rate depends on what the hosts do at the time.
  [[gnu::noinline]] void start_later(const Departure& departure) {
    schedule<&Traffic::start_held>(hold(departure), departure.start);
  }

  [[gnu::noinline]] void start_held(Throttle& throttle) {
    const Departure departure = throttle.departure;
    throttles_.release(throttle);
    start(departure, (departure.from == departure.to ? spec_.local : spec_.remote).header);
  }

  Seconds core_time_per_byte(const Shipment& shipment, const MessageSegment& costs) const {
    const Seconds quiet = 1 / costs.flow_bandwidth;
    if (costs.busy_flow_bandwidth == 0 || !load_gauge) return quiet;
    const double load = (load_gauge(shipment.from) + load_gauge(shipment.to)) / 2;
    return (1 - load) * quiet + load / costs.busy_flow_bandwidth;
  }

  [[gnu::noinline]] void quote(const Departure& departure, const Shipment& shipment, double bytes) {
    if (!idle_paths_) idle_paths_ = std::make_unique<IdlePaths>(platform_);
    const auto [latency, rate] = has_link_to_itself(shipment)
                                     ? IdlePaths::Figures{spec_.loopback.latency, spec_.loopback.bandwidth}
                                     : idle_paths_->between(shipment.from, shipment.to);
    *departure.price = {
        shipment.start - departure.start + shipment.latency_factor * latency,
        std::max(shipment.bytes / rate, bytes * core_time_per_byte(shipment, *departure.costs))};
  }

  // The receiver's core makes the copy.
  [[gnu::noinline]] void copy_within_host(const Departure& departure, const Shipment& shipment,
                                          double bytes) {
    const auto time_per_byte = [&](const MessageSegment& costs) {
      return std::max(core_time_per_byte(shipment, costs),
                      1 / (costs.bandwidth_factor * spec_.loopback.bandwidth));
    };
    const Seconds began = shipment.end_of_latency(spec_.loopback.latency, fabric.engine.now());
    Seconds busy = bytes * time_per_byte(*departure.costs);
    if (!spec_.contention || !spec_.local_copies_take_turns || busy == 0)
      return schedule<&Traffic::release>(hold(departure), began + busy);

    const Bytes footprint =
        cores_[departure.receiver].footprint_with(departure.destination, departure.payload);
    if (footprint > departure.payload)
      busy = std::max(busy, bytes * time_per_byte(network_.segment(departure.from, departure.to, footprint)));
    Throttle& throttle = hold(departure, began, busy);
    const auto working_set = static_cast<double>(std::max(2 * footprint, departure.working_set));
    if (nodes_ && nodes_->traffic_beyond_cache(departure.receiver, working_set, bytes) > 0)
      schedule<&Traffic::copy_through_memory>(throttle, began);
    else
      schedule<&Traffic::end_copy>(throttle, began + busy);
  }

  Seconds take_receivers_core(const Throttle& throttle) {
    return cores_[throttle.departure.receiver].receiving.serve(throttle.began, throttle.busy);
  }

  // When it ends, if memory does not hold it back.
  Seconds take_turn_to_copy(const Throttle& throttle) {
    const Departure& departure = throttle.departure;
    const Seconds end = take_receivers_core(throttle);
    if (departure.costs->host_bandwidth == kInfinity) return end;
    const Seconds share = static_cast<double>(departure.payload) / departure.costs->host_bandwidth;
    return std::max(end, copiers_[departure.to].serve(throttle.began, share));
  }

  void end_copy(Throttle& throttle) { release_at(throttle, take_turn_to_copy(throttle)); }

  void copy_through_memory(Throttle& throttle) {
    const Seconds end = take_turn_to_copy(throttle);
    const double bytes = spec_.local_copies * static_cast<double>(throttle.departure.payload);
    throttle.on_end = step<&Traffic::release, Draw>;
    if (!nodes_->start_copy(throttle.departure.receiver, throttle, {throttle.busy, traffic_of(bytes, bytes)},
                            std::max(end - throttle.busy, throttle.began)))
      release_at(throttle, end);
  }

  // The bytes cross the links as fast as those allow, and the arrival waits for the slower ends. For a
  // message that is alone, or on a full link, that gives the time of a flow held to that rate.
  [[gnu::noinline]] void send_between_ends(const Departure& departure, Shipment shipment, double bytes) {
    Seconds busy = bytes * core_time_per_byte(shipment, *departure.costs);
    if (spec_.rails > 1 && shipment.from != shipment.to) {
      busy = std::max(busy, shipment.bytes / spec_.link.bandwidth);
      shipment.bytes /= spec_.rails;
    }
    const Seconds latency = fabric.paths.latency(shipment.from, shipment.to);
    Throttle& throttle = hold(departure, shipment.end_of_latency(latency, fabric.engine.now()), busy);
    if (fabric.observer) [[unlikely]]
      fabric.observer->throttled(*departure.transfer, throttle, throttle.began + busy);
    throttle.on_arrival = step<&Traffic::leave_links, Transfer>;
    shipment.transfer = &throttle;
    send(shipment);
  }

  void leave_links(Throttle& throttle) {
    const Seconds end = throttle.began + throttle.busy;
    end > fabric.engine.now() ? schedule<&Traffic::pass_ends>(throttle, end) : pass_ends(throttle);
  }

  void pass_ends(Throttle& throttle) {
    const Departure& departure = throttle.departure;
    Seconds end = 0;
    if (throttle.busy > 0 && spec_.contention) {
      end = take_receivers_core(throttle);
      end = std::max(end, cores_[departure.sender].sending.serve(throttle.began, throttle.busy));
    }
    if (card_gap_ > 0 && departure.from != departure.to) {
      const Seconds began = fabric.engine.now() - card_gap_;
      end = std::max(end, cards_[departure.from].out.serve(began, card_gap_));
      end = std::max(end, cards_[departure.to].in.serve(began, card_gap_));
    }
    release_at(throttle, end);
  }

  [[gnu::always_inline]] void send(const Shipment& shipment) {
    const HostId from = shipment.from;
    const HostId to = shipment.to;
    EMU_ASSERT(from >= 0 && from < hosts_ && to >= 0 && to < hosts_);
    if (is_watched) [[unlikely]]
      tell_watchers(shipment);
    if (shipment.bytes == 0 && !fabric.queues.may_delay(0) && !spec_.packets.are_simulated) {
      deliver_unshared(shipment, fabric.paths.latency(from, to), kInfinity);
    } else if (!spec_.contention) {
      const Seconds latency = fabric.paths.find(from, to, scratch_).latency;
      if (fabric.observer) [[unlikely]]
        fabric.observer->routed(shipment, scratch_, latency, fabric.paths);
      deliver_unshared(shipment, latency, fabric.paths.narrowest(scratch_));
      fabric.paths.release(scratch_);
    } else if (fabric.paths.is_adaptive()) {
      // If its sender has run ahead, it must wait: the route depends on the traffic at the time.
      shipment.start > fabric.engine.now() ? postpone<&Traffic::depart>(shipment, shipment.start)
                                           : spread(shipment);
    } else {
      sharing_.carry(shipment);
    }
  }

  [[gnu::noinline]] void tell_watchers(const Shipment& shipment) {
    if (overflows) overflows->note(shipment);
    const int rails = shipment.from == shipment.to ? 1 : spec_.rails;
    if (byte_meter) byte_meter(shipment.from, shipment.to, shipment.bytes * rails, shipment.start);
  }

  template <void (Traffic::*Step)(const Appointment&)>
  void postpone(const Shipment& shipment, Seconds time) {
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
  }

  bool has_link_to_itself(const Shipment& shipment) const {
    return fabric.paths.uses_loopback(shipment.from, shipment.to) && !spec_.loopback_shared;
  }

  void deliver_unshared(const Shipment& shipment, Seconds latency, BytesPerSecond rate) {
    postpone<&Traffic::arrive>(shipment,
                               shipment.end_of_latency(latency, fabric.engine.now()) + shipment.bytes / rate);
  }

  // Adaptive routing gives each packet a route of its own. A few parts come near to that.
  [[gnu::noinline]] void spread(Shipment shipment) {
    constexpr double kMostParts = 8;
    const PacketSpec& packets = spec_.packets;
    const double parts =
        packets.are_simulated || packets.buffer == 0
            ? 1
            : std::min(kMostParts, std::floor(shipment.bytes / static_cast<double>(packets.buffer)));
    if (parts <= 1) return sharing_.carry(shipment);
    Parts& whole = parts_.acquire();
    whole = {{}, this, shipment.transfer, static_cast<int>(parts)};
    whole.on_arrival = [](Transfer& part) {
      auto& whole = static_cast<Parts&>(part);
      if (--whole.under_way > 0) return;
      whole.traffic->parts_.release(whole);
      whole.transfer->on_arrival(*whole.transfer);
    };
    if (fabric.observer) {
      const Seconds began =
          shipment.end_of_latency(fabric.paths.latency(shipment.from, shipment.to), fabric.engine.now());
      fabric.observer->throttled(*shipment.transfer, whole, began + shipment.bytes / spec_.link.bandwidth);
    }
    shipment.transfer = &whole;
    shipment.bytes /= parts;
    for (int part = 0; part < parts; ++part) sharing_.carry(shipment);
  }

  void depart(const Appointment& due) { spread(due.shipment); }
  void arrive(const Appointment& due) { due.shipment.transfer->on_arrival(*due.shipment.transfer); }

  const Platform& platform_;
  const Network& network_;
  Nodes* nodes_;
  Random noise_;
  HostId hosts_;
  NetworkSpec spec_;
  bool ends_limit_all_ = false;
  Seconds card_gap_ = 0;  // between two messages
  Ends<CoreEnd> cores_;
  Ends<CardEnd> cards_;
  Ends<Server> copiers_;  // by host
  SharingChoice sharing_;
  Pool<Appointment> appointments_;
  Pool<Throttle> throttles_;
  Pool<Parts> parts_;
  Route scratch_;
  std::unique_ptr<IdlePaths> idle_paths_;
};

Network::Network(Engine& engine, const Platform& platform, Nodes* nodes)
    : spec_(platform.network), traffic_(std::make_unique<Traffic>(engine, platform, *this, nodes)) {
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

void Network::start(const Departure& departure) {
  traffic_->start(departure, messages(departure.from, departure.to).header);
}

void Network::set_observer(NetworkObserver* observer) { traffic_->fabric.observer = observer; }

void Network::set_byte_meter(ByteMeter meter) {
  traffic_->byte_meter = std::move(meter);
  traffic_->is_watched = true;
}

void Network::set_load_gauge(std::function<double(HostId)> gauge) { traffic_->load_gauge = std::move(gauge); }

std::optional<Overflow> Network::overflow() const {
  return traffic_->overflows ? traffic_->overflows->first() : std::nullopt;
}

PacketCounts Network::packet_counts() const { return traffic_->fabric.packet_counts; }

std::uint64_t Network::batched_transfers() const { return traffic_->fabric.batched_transfers; }

const MaxMin::Counters& Network::sharing_counters() const { return traffic_->fabric.solver.counters(); }

}  // namespace emu
