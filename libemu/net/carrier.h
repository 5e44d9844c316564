// A carrier takes transfers across shared links. There are three, which differ in how they follow the rates:
// flow by flow, in bundles, and in batches. The first two give the same times; the last approximates them.
// One at a time is in charge of all the flows. A fourth has packets in place of flows.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "libemu/engine/engine.h"
#include "libemu/net/network.h"
#include "libemu/net/paths.h"
#include "libemu/net/queues.h"

namespace emu {

struct Shipment {
  Transfer* transfer = nullptr;
  HostId from = 0;
  HostId to = 0;
  double bytes = 0;  // on the wire
  double latency_factor = 1;
  Seconds start = 0;

  Seconds end_of_latency(Seconds latency, Seconds now) const {
    return std::max(start + latency_factor * latency, now);
  }
};

class Carrier;

// What all carriers work with.
struct Fabric {
  Fabric(Engine& engine, const Platform& platform)
      : engine(engine), paths(platform, solver), queues(engine, solver, platform.network) {}

  Engine& engine;
  MaxMin solver;
  Paths paths;
  Queues queues;
  NetworkObserver* observer = nullptr;
  Carrier* in_charge = nullptr;
  std::function<void()> after_resharing;  // may put another in charge
  std::uint64_t batched_transfers = 0;
  PacketCounts packet_counts;
};

class Carrier {
 public:
  explicit Carrier(Fabric& fabric)
      : fabric_(fabric),
        engine_(fabric.engine),
        solver_(fabric.solver),
        paths_(fabric.paths),
        observer_(fabric.observer) {
    resharing_.carrier = this;
    resharing_.fire = [](Event& event) {
      auto& resharing = static_cast<Resharing&>(event);
      resharing.requested = false;
      Carrier& carrier = *resharing.carrier;
      carrier.reshare();
      if (carrier.is_in_charge() && carrier.fabric_.after_resharing) carrier.fabric_.after_resharing();
    };
  }
  Carrier(const Carrier&) = delete;  // pending events point to it
  Carrier& operator=(const Carrier&) = delete;
  virtual ~Carrier() = default;

  virtual void carry(const Shipment& shipment) = 0;

  // Just after resharing: gives its flows to the one that is now in charge. Those in their latency follow
  // later.
  virtual void hand_over() = 0;

  // Takes a flow that has the bytes of `rest` left, and the route that it holds.
  virtual void adopt(const Shipment& rest, const Route& route, double weight) = 0;

  virtual std::int64_t flows() const = 0;

 protected:
  bool is_in_charge() const { return fabric_.in_charge == this; }

  // Has reshare() called once, when everything else of this instant has happened.
  void request_resharing() {
    if (resharing_.requested) return;
    resharing_.requested = true;
    engine_.at_end_of_instant(resharing_);
  }
  virtual void reshare() = 0;

  Fabric& fabric_;
  Engine& engine_;
  MaxMin& solver_;
  Paths& paths_;
  NetworkObserver* const& observer_;

 private:
  struct Resharing : Event {
    Carrier* carrier = nullptr;
    bool requested = false;
  } resharing_;
};

// For a Prefetcher whose event points to the transfer.
inline void prefetch_transfer(const Transfer& transfer, int depth) {
  if (depth == 1)
    prefetch<2>(&transfer);
  else if (transfer.prefetch)
    transfer.prefetch(transfer, depth - 1);
}

std::unique_ptr<Carrier> make_flow_carrier(Fabric& fabric);
std::unique_ptr<Carrier> make_bundle_carrier(Fabric& fabric, HostId hosts);
std::unique_ptr<Carrier> make_batch_carrier(Fabric& fabric, double lag);
std::unique_ptr<Carrier> make_packet_carrier(Fabric& fabric, const PacketSpec& spec);

}  // namespace emu
