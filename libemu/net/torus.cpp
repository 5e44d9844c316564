// A torus of any dimension. A message corrects one coordinate after another, each the shortest way round.
//
// In every dimension a router owns the cable to its successor, so a step down uses that of the router it
// reaches.
#include <cstdlib>
#include <vector>

#include "libemu/net/cables.h"
#include "libemu/net/divisor.h"
#include "libemu/platform/topology_specs.h"

namespace emu {

namespace {

// How far, and which way, to go round a ring. Half-way round is upwards, except from the middle to 0. That
// is SimGrid's rule, and it keeps both directions of a ring of two on one cable.
int steps_round(int from, int to, int size) {
  const int up = to >= from ? to - from : to - from + size;
  return 2 * up < size || (2 * up == size && to != 0) ? up : up - size;
}

class Torus final : public UniformTopology {
 public:
  Torus(const TorusSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver)
      : UniformTopology(ceiling_of(link)),
        hosts_per_router_(spec.hosts_per_router),
        direct_(spec.direct),
        latency_(link.latency),
        host_cables_(spec.direct ? 0 : hosts, link, solver),
        limiters_(hosts / spec.hosts_per_router, spec.switch_limiter, solver) {
    int stride = 1;
    for (const int size : spec.dimensions) {
      dimensions_.push_back({Divisor(size), stride, Cables(hosts / spec.hosts_per_router, link, solver)});
      stride *= size;
    }
  }

  Seconds route(HostId from, HostId to, Route& route) override {
    if (direct_ && from == to) return bounce(from, route);
    if (!direct_) host_cables_.cross(from, Cables::Forth, route);
    int router = hosts_per_router_.quotient(from);
    limiters_.pass(router, route);
    const int cables = follow(from, to, [&](const Dimension& dimension, int position, int steps) {
      router = go_round(dimension, router, position, steps, route);
    });
    if (!direct_) host_cables_.cross(to, Cables::Back, route);
    return cables * latency_;
  }

  Seconds latency(HostId from, HostId to) const override {
    if (direct_ && from == to) return 2 * latency_;
    return follow(from, to, [](const Dimension&, int, int) {}) * latency_;
  }

  // Each ring has a dateline, at the cable from its last router to its first.
  int next_channel(LinkId from, LinkId to, int channel) const override {
    for (const Dimension& dimension : dimensions_) {
      const auto next = dimension.cables.find(to);
      if (!next) continue;
      const bool is_dateline =
          dimension.size.remainder(next->cable / dimension.stride) == dimension.size.value() - 1;
      return is_dateline ? 1 : dimension.cables.find(from) ? channel : 0;
    }
    return 0;
  }

  std::string name_of(LinkId link, const Platform& platform) const override {
    for (std::size_t i = 0; i < dimensions_.size(); ++i)
      if (const auto found = dimensions_[i].cables.find(link, ", forth", ", back"))
        return format("cable from router {} in dimension {}{}", found->cable, i, found->way);
    if (const auto found = limiters_.find(link)) return format("router {}", found->cable);
    return host_cables_.name_by_host(link, platform);
  }

 private:
  struct Dimension {
    Divisor size;
    int stride;     // between the numbers of neighbouring routers
    Cables cables;  // by the router that owns them
  };

  // Tells `leg` the start and the steps in each dimension, and returns the number of cables on the way.
  template <typename Leg>
  int follow(HostId from, HostId to, Leg leg) const {
    int cables = direct_ ? 0 : 2;
    std::uint32_t source = hosts_per_router_.quotient(from);
    std::uint32_t target = hosts_per_router_.quotient(to);
    for (const Dimension& dimension : dimensions_) {
      if (source == target) break;
      const int position = dimension.size.remainder(source);
      const int steps = steps_round(position, dimension.size.remainder(target), dimension.size.value());
      leg(dimension, position, steps);
      cables += std::abs(steps);
      source = dimension.size.quotient(source);
      target = dimension.size.quotient(target);
    }
    return cables;
  }

  // Returns the router reached.
  int go_round(const Dimension& dimension, int router, int position, int steps, Route& route) const {
    const int last = dimension.size.value() - 1;
    const int origin = router - position * dimension.stride;
    for (; steps > 0; --steps) {
      dimension.cables.cross(router, Cables::Forth, route);
      position = position == last ? 0 : position + 1;
      router = origin + position * dimension.stride;
      limiters_.pass(router, route);
    }
    for (; steps < 0; ++steps) {
      position = position == 0 ? last : position - 1;
      router = origin + position * dimension.stride;
      dimension.cables.cross(router, Cables::Back, route);
      limiters_.pass(router, route);
    }
    return router;
  }

  // A host that is its own router has no cable to a switch, so its first cable stands in for one.
  Seconds bounce(HostId host, Route& route) const {
    limiters_.pass(host, route);
    dimensions_.front().cables.cross(host, Cables::Forth, route);
    dimensions_.front().cables.cross(host, Cables::Back, route);
    return 2 * latency_;
  }

  Divisor hosts_per_router_;
  bool direct_;
  Seconds latency_;
  Cables host_cables_;
  Limiters limiters_;
  std::vector<Dimension> dimensions_;
};

}  // namespace

std::unique_ptr<Topology> make_topology(const TorusSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver) {
  return std::make_unique<Torus>(spec, hosts, link, solver);
}

}  // namespace emu
