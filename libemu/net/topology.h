// How hosts are wired together. A topology adds its links to the solver when it is made, and computes
// routes on demand: a table of all pairs would not fit in memory.
#pragma once

#include <memory>

#include "libemu/base/quantities.h"
#include "libemu/net/max_min.h"
#include "libemu/net/route.h"
#include "libemu/platform/platform.h"

namespace emu {

// In both functions the two hosts differ.
class Topology {
 public:
  virtual ~Topology() = default;

  // Appends the links that one message crosses, and returns the sum of their latencies. It is not const,
  // so that a topology may choose among routes.
  virtual Seconds route(HostId from, HostId to, Route& route) = 0;

  // Of the shortest route.
  virtual Seconds latency(HostId from, HostId to) const = 0;
};

// One overload, and one file, for each alternative of NetworkSpec::topology.
std::unique_ptr<Topology> make_topology(const FlatSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver);
std::unique_ptr<Topology> make_topology(const FatTreeSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver);

}  // namespace emu
