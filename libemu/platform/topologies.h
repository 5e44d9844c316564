// The ways in which hosts can be wired together, as plain data.
//
// Only the two simplest are defined here. Nearly every source includes this file, and the others concern just
// the code that reads them and the code that routes on them.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu {

enum class Duplex : char {
  Full,      // one link in each direction
  Half,      // one link for both
  Unshared,  // every flow gets the whole bandwidth
};

// A cable.
struct LinkSpec {
  BytesPerSecond bandwidth = 0;
  Seconds latency = 0;
  Duplex duplex = Duplex::Full;
};

// Every host has one cable to one switch.
struct FlatSpec {
  LinkSpec backbone{kInfinity, 0, Duplex::Half};  // the inside of the switch, which every route crosses once
};

// Levels are listed from the hosts upwards. Routing is D-mod-k.
struct FatTreeSpec {
  std::vector<int> children;                  // of a switch at this level
  std::vector<int> parents;                   // of a host or switch one level below
  std::vector<int> cables;                    // in parallel between such a pair
  BytesPerSecond switch_limiter = kInfinity;  // caps all that crosses one switch
};

struct TorusSpec;
struct DragonflySpec;
struct CabinetsSpec;
struct GraphSpec;
struct SwitchesSpec;

using TopologySpec = std::variant<FlatSpec, FatTreeSpec, std::shared_ptr<const TorusSpec>,
                                  std::shared_ptr<const DragonflySpec>, std::shared_ptr<const CabinetsSpec>,
                                  std::shared_ptr<const GraphSpec>, std::shared_ptr<const SwitchesSpec>>;

}  // namespace emu
