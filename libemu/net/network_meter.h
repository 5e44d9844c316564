// What the switches and links draw. A link's power follows its load in a straight line, so a byte costs the
// same whatever its rate, and nothing need be known of sharing.
#pragma once

#include <optional>

#include "libemu/net/paths.h"
#include "libemu/platform/power.h"

namespace emu {

class NetworkMeter {
 public:
  explicit NetworkMeter(const Platform& platform);

  // Of the whole network of a machine with so many hosts.
  Watts idle_power(HostId hosts) const;
  bool follows_load() const { return paths_.has_value(); }
  // The routes here may then be shorter than those that the bytes took.
  bool misses_detours() const { return misses_detours_; }

  // Beyond the idle power, for bytes as one rail carries them.
  Joules energy_to_carry(HostId from, HostId to, double bytes);

 private:
  Joules energy_per_byte(LinkId link) const;

  Platform machine_;  // a copy in which each direction of each cable is a link
  const Platform& platform_;
  MaxMin solver_;
  std::optional<Paths> paths_;
  Route route_;
  bool misses_detours_ = false;
};

}  // namespace emu
