// The topologies that topologies.h only names. docs/reference/platforms.md describes them.
#pragma once

#include <vector>

#include "libemu/platform/topologies.h"

namespace emu {

// The first dimension varies fastest, and is routed first.
struct TorusSpec {
  std::vector<int> dimensions;
  int hosts_per_router = 1;
  bool direct = false;                        // each host is its own router, with no cable between them
  BytesPerSecond switch_limiter = kInfinity;  // caps all that crosses one router
};

// A group is a mesh of routers in which every row, and every column, is wired all to all.
struct DragonflySpec {
  enum class Routing { Minimal, Valiant, Ugal, SimGrid };
  enum class Wiring { Spread, SimGrid };

  int groups = 1;
  int rows = 1;
  int columns = 1;
  int hosts_per_router = 1;
  Routing routing = Routing::Minimal;
  Wiring wiring = Wiring::Spread;
  int global_ports = 1;  // of each router; fewer than the groups, and enough for a group to reach all others
  // A bundle of so many cables acts as one of that many times the bandwidth.
  int global_bundle = 1;
  int column_bundle = 1;
  int row_bundle = 1;
  BytesPerSecond switch_limiter = kInfinity;
};

// A tree in which each cabinet has one switch and one uplink. The last level hangs from a single switch.
struct CabinetsSpec {
  struct Level {
    std::vector<int> children;  // of each cabinet: hosts, or cabinets of the level below
    LinkSpec uplink;
    BytesPerSecond limiter = kInfinity;  // caps what enters a cabinet plus what leaves it
  };

  std::vector<Level> levels;  // from the hosts upwards
};

}  // namespace emu
