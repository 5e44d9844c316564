// The ways through a second copy of the network, which carries nothing. To look for one in the real network
// may change those that it finds later.
#pragma once

#include <array>

#include "libemu/net/paths.h"

namespace emu {

class IdlePaths {
 public:
  struct Figures {
    Seconds latency = 0;
    BytesPerSecond rate = 0;
  };

  explicit IdlePaths(const Platform& platform) : paths_(platform, solver_) {}

  Figures between(HostId from, HostId to) {
    const std::uint64_t ends = static_cast<std::uint64_t>(from) << 32 | static_cast<std::uint32_t>(to);
    Known& known = recent_[ends * 0x9e3779b97f4a7c15 >> (64 - kBits)];
    if (known.ends == ends) return known.figures;
    const Seconds latency = paths_.find(from, to, route_).latency;
    known = {ends, {latency, paths_.narrowest(route_)}};
    paths_.release(route_);
    return known.figures;
  }

 private:
  static constexpr int kBits = 12;

  struct Known {
    std::uint64_t ends = -1;
    Figures figures;
  };

  MaxMin solver_;
  Paths paths_;
  Route route_;
  std::array<Known, 1 << kBits> recent_;
};

}  // namespace emu
