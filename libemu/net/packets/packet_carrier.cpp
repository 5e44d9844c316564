#include <cmath>
#include <map>

#include "libemu/net/packets/connection.h"
#include "libemu/net/packets/switches.h"

namespace emu {
namespace {

using packets::Way;

class PacketCarrier final : public Carrier {
 public:
  PacketCarrier(Fabric& fabric, const PacketSpec& spec)
      : Carrier(fabric), spec_(spec), switches_(fabric, spec) {}

  // Of the latency, the packets take the route's own. The rest passes before they leave.
  void carry(const Shipment& shipment) override {
    const Seconds latency = paths_.latency(shipment.from, shipment.to);
    const Seconds arrival = shipment.end_of_latency(latency, engine_.now());
    const Seconds start = std::max(arrival - latency, engine_.now());
    Stream& stream = streams_.acquire();
    stream.carrier = this;
    stream.shipment = shipment;
    stream.latency_factor = start > engine_.now() || latency == 0 ? 1 : (arrival - start) / latency;
    switches_.wake_at(start, stream);
  }

  // It is in charge from start to end.
  void hand_over() override { EMU_ASSERT(false); }
  void adopt(const Shipment& /*rest*/, const Route& /*route*/, double /*weight*/) override {
    EMU_ASSERT(false);
  }
  std::int64_t flows() const override { return streams_.in_use(); }

 private:
  // A transfer that loses nothing. Those of one host take turns at its cable.
  struct Stream final : packets::Sender {
    void wakes(std::int64_t /*note*/) override { carrier->begin(*this); }
    void may_send() override { carrier->send_next(*this); }
    void arrives(std::int64_t /*number*/, Seconds time) override { carrier->count_arrival(*this, time); }

    PacketCarrier* carrier = nullptr;
    Way* way = nullptr;
    std::int64_t unsent = 0;
    std::int64_t under_way = 0;
    Seconds arrival = 0;
    Shipment shipment;  // with the bytes that are left
    double latency_factor = 1;
  };

  void reshare() override {}

  void begin(Stream& stream) {
    const Shipment& shipment = stream.shipment;
    if (spec_.drops() && shipment.from != shipment.to) {
      const auto connection =
          connections_.try_emplace({shipment.from, shipment.to}, switches_, spec_, shipment.from, shipment.to)
              .first;
      announce(shipment, connection->second.append(*shipment.transfer, shipment.bytes));
      return streams_.release(stream);
    }
    stream.unsent = stream.under_way =
        std::max<std::int64_t>(std::llround(std::ceil(shipment.bytes / static_cast<double>(spec_.size))), 1);
    stream.arrival = 0;
    stream.way = &switches_.open(stream, shipment.from, shipment.to, stream.latency_factor);
    announce(shipment, *stream.way);
    send_next(stream);
  }

  void announce(const Shipment& shipment, const Way& way) {
    if (observer_) observer_->routed(shipment, way.route, way.latency, paths_);
  }

  void send_next(Stream& stream) {
    if (stream.unsent == 0) return;
    Shipment& rest = stream.shipment;
    if (!stream.way) stream.way = &switches_.open(stream, rest.from, rest.to, stream.latency_factor);
    const double bytes = std::min(rest.bytes, static_cast<double>(spec_.size));
    rest.bytes -= bytes;
    switches_.send(*stream.way, bytes, 0);
    if (--stream.unsent == 0 || paths_.is_adaptive()) switches_.close(*std::exchange(stream.way, nullptr));
  }

  void count_arrival(Stream& stream, Seconds time) {
    stream.arrival = std::max(stream.arrival, time);
    if (--stream.under_way > 0) return;
    switches_.deliver(*stream.shipment.transfer, stream.arrival);
    streams_.release(stream);
  }

  const PacketSpec spec_;
  packets::Switches switches_;
  Pool<Stream> streams_;
  std::map<std::pair<HostId, HostId>, packets::Connection> connections_;
};

}  // namespace

std::unique_ptr<Carrier> make_packet_carrier(Fabric& fabric, const PacketSpec& spec) {
  return std::make_unique<PacketCarrier>(fabric, spec);
}

}  // namespace emu
