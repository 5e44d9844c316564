// How hosts are wired together. A topology adds its links to the solver when it is made, and computes
// routes on demand: a table of all pairs would not fit in memory.
#pragma once

#include <functional>
#include <memory>

#include "libemu/base/quantities.h"
#include "libemu/net/max_min.h"
#include "libemu/net/route.h"
#include "libemu/platform/platform.h"

namespace emu {

// The two hosts are the same only on a platform without a loopback.
class Topology {
 public:
  virtual ~Topology() = default;

  // Appends the shared links that one message crosses, the cables among them in that order, and returns the
  // sum of the latencies on its way. It is not const, so that a topology may choose among routes.
  virtual Seconds route(HostId from, HostId to, Route& route) = 0;

  // Of the shortest route.
  virtual Seconds latency(HostId from, HostId to) const = 0;

  // The narrowest of the links on the way that limit each flow without being shared.
  virtual BytesPerSecond ceiling(HostId /*from*/, HostId /*to*/) const { return kInfinity; }
  virtual bool has_ceilings() const { return false; }

  // An adaptive topology may give two messages between the same hosts different routes. It is asked for each
  // at the simulated time when the message leaves, and is told of its arrival. The route may by then hold
  // links that are not the topology's.
  virtual bool is_adaptive() const { return false; }
  virtual void seed(std::uint64_t /*seed*/) {}
  virtual void release(const Route& /*route*/) {}

  // With packets, it decides for each of them, and this gives the number that wait for a cable.
  std::function<int(LinkId)> queue_at;

  // The virtual channel on which a packet goes on from one cable to the next. Packets that wait for each
  // other's buffers must never form a cycle. In a tree they cannot, since no route goes up after down.
  virtual int next_channel(LinkId /*from*/, LinkId /*to*/, int channel) const { return channel; }

  // For reports. Empty if it has nothing better than the link's number.
  virtual std::string name_of(LinkId /*link*/, const Platform& /*platform*/) const { return ""; }
};

std::unique_ptr<Topology> make_topology(const Platform& platform, MaxMin& solver);

// One overload, and one file, for each alternative of TopologySpec.
std::unique_ptr<Topology> make_topology(const FlatSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver);
std::unique_ptr<Topology> make_topology(const FatTreeSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver);
std::unique_ptr<Topology> make_topology(const TorusSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver);
std::unique_ptr<Topology> make_topology(const DragonflySpec& spec, HostId hosts, LinkSpec link,
                                        MaxMin& solver);
std::unique_ptr<Topology> make_topology(const CabinetsSpec& spec, HostId hosts, LinkSpec link,
                                        MaxMin& solver);
std::unique_ptr<Topology> make_topology(const SwitchesSpec& spec, HostId hosts, LinkSpec link,
                                        MaxMin& solver);
std::unique_ptr<Topology> make_topology(const GraphSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver);

}  // namespace emu
