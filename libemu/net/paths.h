// The whole way between two hosts: the topology's route, and what the hosts themselves put on it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "libemu/net/max_min.h"
#include "libemu/net/topology.h"
#include "libemu/platform/platform.h"

namespace emu {

class Paths {
 public:
  struct Path {
    Seconds latency;
    double weight;  // of a flow on it
  };

  Paths(const Platform& platform, MaxMin& solver);

  Topology& topology() { return *topology_; }
  bool is_adaptive() const { return adaptive_; }
  bool uses_loopback(HostId from, HostId to) const { return from == to && spec_.has_loopback; }

  // Of the shortest path.
  Seconds latency(HostId from, HostId to) const {
    return uses_loopback(from, to) ? spec_.loopback.latency : topology_->latency(from, to);
  }

  // Not for a loopback that is unshared. The route has at least one link, and is the caller's until it is
  // released.
  Path find(HostId from, HostId to, Route& route);
  void release(const Route& route) {
    if (adaptive_ || has_ceilings_) [[unlikely]]
      give_back(route);
  }

  // Whether the route limits its one flow by a ceiling, so that it cannot serve a second.
  bool is_private(const Route& route) const { return route.hops().back().link >= first_ceiling_; }

  BytesPerSecond narrowest(const Route& route) const;
  BytesPerSecond capacity(LinkId link) const { return solver_.capacity(link); }

  // For reports.
  std::string name_of(LinkId link, const Platform& platform) const;

 private:
  void add_cards(const Platform& platform);
  void append_ceiling(BytesPerSecond ceiling, Route& route);
  void give_back(const Route& route);

  const NetworkSpec spec_;
  MaxMin& solver_;
  std::unique_ptr<Topology> topology_;
  bool adaptive_;
  bool has_ceilings_;
  std::optional<LinkId> first_limiter_;       // one for each host, if any
  std::optional<LinkId> first_loopback_;      // likewise
  std::vector<std::optional<LinkId>> cards_;  // by host: its link out, which its link in follows
  // A ceiling is a link that the flow has to itself. These come last, and are recycled.
  LinkId first_ceiling_;
  std::vector<LinkId> spare_ceilings_;
};

}  // namespace emu
