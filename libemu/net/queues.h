// What a short transfer waits in the queues that long ones keep full. docs/explanation/packets.md has the
// rule.
#pragma once

#include <functional>
#include <vector>

#include "libemu/base/pool.h"
#include "libemu/net/network.h"

namespace emu {

class Queues {
 public:
  // What stands behind a flow of the solver.
  struct Load {
    double bytes_left = 0;
    double transfers = 1;
  };
  using LoadOf = std::function<Load(const Flow&)>;

  Queues(Engine& engine, const MaxMin& solver, const NetworkSpec& network)
      : engine_(engine),
        solver_(solver),
        spec_(network.packets),
        cable_latency_(network.link.latency),
        longest_short_(spec_.buffer > 0 ? static_cast<double>(spec_.buffer) : kInfinity) {}

  void note(double bytes) {
    if (bytes > longest_short_) longest_delayed_ = longest_short_;
  }
  bool may_delay(double bytes) const { return bytes <= longest_delayed_; }

  // For a transfer that is about to join the solver: the one that is to cross the network in its place.
  Transfer* behind_others(Transfer& transfer, const Route& route, const LoadOf& load_of);

 private:
  struct Straggler : Transfer, Event {
    Queues* queues = nullptr;
    Transfer* transfer = nullptr;
    Seconds delay = 0;
  };

  // Of the long flows on one cable.
  struct Crowding {
    BytesPerSecond rate = 0;
    double other_lanes = 0;
    bool fills_own_lane = false;
  };

  Seconds delay_on(const Route& route, const LoadOf& load_of);
  Crowding crowding_at(LinkId cable, LinkId came_by, const LoadOf& load_of);
  LinkId first_bottleneck_of(const Flow& flow) const;

  Engine& engine_;
  const MaxMin& solver_;
  const PacketSpec spec_;
  Seconds cable_latency_;
  double longest_short_;
  double longest_delayed_ = -1;  // until there has been a long one
  std::vector<LinkId> inputs_;
  Pool<Straggler> stragglers_;
};

}  // namespace emu
