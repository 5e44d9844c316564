// A carrier takes transfers across shared links. There are three, which differ in how they follow the rates:
// flow by flow, in bundles, and in batches. The first two give the same times; the last approximates them.
#pragma once

#include <algorithm>
#include <memory>

#include "libemu/engine/engine.h"
#include "libemu/net/network.h"
#include "libemu/net/paths.h"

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

// What all carriers work with.
struct Fabric {
  Fabric(Engine& engine, const Platform& platform) : engine(engine), paths(platform, solver) {}

  Engine& engine;
  MaxMin solver;
  Paths paths;
  NetworkObserver* observer = nullptr;
};

class Carrier {
 public:
  explicit Carrier(Fabric& fabric)
      : engine_(fabric.engine), solver_(fabric.solver), paths_(fabric.paths), observer_(fabric.observer) {
    resharing_.carrier = this;
    resharing_.fire = [](Event& event) {
      auto& resharing = static_cast<Resharing&>(event);
      resharing.requested = false;
      resharing.carrier->reshare();
    };
  }
  Carrier(const Carrier&) = delete;  // pending events point to it
  Carrier& operator=(const Carrier&) = delete;
  virtual ~Carrier() = default;

  // The shipment has some bytes.
  virtual void carry(const Shipment& shipment) = 0;

 protected:
  // Has reshare() called once, when everything else of this instant has happened.
  void request_resharing() {
    if (resharing_.requested) return;
    resharing_.requested = true;
    engine_.at_end_of_instant(resharing_);
  }
  virtual void reshare() = 0;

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

}  // namespace emu
