// Routes through nested zones, by SimGrid's rules.
//
// The innermost zone that holds both ends gives the paths between the two members that hold them. What is
// left is to get from the source to the first path's gateway, from each path to the next, and from the last
// to the destination: the same problem, within smaller zones.
#include "libemu/platform/graph.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/net/topology.h"

namespace emu {

namespace {

using NodeId = GraphSpec::NodeId;
using Path = GraphSpec::Path;
using Zone = GraphSpec::Zone;

constexpr LinkId kUnshared = std::numeric_limits<LinkId>::max();

// Finds the ways with the fewest links between the members of one zone, for the sources that are asked about.
// Of equal ways it takes that whose highest stop is lowest, as Floyd and Warshall's algorithm would in cubic
// time.
class ShortestWays {
 public:
  static constexpr int kNone = -1;

  explicit ShortestWays(const Zone& zone) : zone_(&zone), highest_stops_(zone.paths.size()) {}

  int last_stop(int from, int to) {
    if (highest_stops(from)[to] == kUnreached) return kNone;
    while (highest_stops(from)[to] != kNone) from = highest_stops(from)[to];
    return from;
  }

 private:
  static constexpr int kUnreached = -2;

  const std::vector<int>& highest_stops(int from) {
    std::vector<int>& stops = highest_stops_[from];
    if (!stops.empty()) return stops;
    stops.assign(zone_->members, kUnreached);
    using Way = std::tuple<std::size_t, int, int>;  // its links, highest stop and end
    std::priority_queue<Way, std::vector<Way>, std::greater<>> ways;
    ways.emplace(0, kNone, from);
    while (!ways.empty()) {
      const auto [links, highest, end] = ways.top();
      ways.pop();
      if (stops[end] != kUnreached) continue;
      stops[end] = highest;
      for (const auto& [next, path] : zone_->paths[end])
        ways.emplace(links + path.crossings.size(), end == from ? kNone : std::max(highest, end), next);
    }
    return stops;
  }

  const Zone* zone_;
  std::vector<std::vector<int>> highest_stops_;  // by source and destination
};

class Graph final : public Topology {
 public:
  Graph(const GraphSpec& spec, MaxMin& solver) : spec_(spec) {
    for (const LinkSpec& link : spec_.links) links_.push_back(add_cables(link, 1, solver));
    for (const Zone& zone : spec_.zones) {
      ZoneState& state = zones_.emplace_back(ZoneState{.ways = ShortestWays(zone)});
      if (zone.cable) state.cables = add_cables(*zone.cable, zone.hosts, solver);
      if (zone.backbone) state.backbone = add_cables(*zone.backbone, 1, solver);
      if (zone.loopback) state.loopback = add_cables(*zone.loopback, 1, solver);
      if (zone.host_limiter < kInfinity)
        state.limiters = add_cables({zone.host_limiter, 0, Duplex::Half}, zone.hosts, solver);
    }
  }

  Seconds route(HostId from, HostId to, Route& route) override {
    const Journey& journey = travel(from, to);
    for (const LinkId link : journey.links) route.append(link);
    return journey.latency;
  }

  Seconds latency(HostId from, HostId to) const override { return travel(from, to).latency; }
  BytesPerSecond ceiling(HostId from, HostId to) const override { return travel(from, to).ceiling; }
  bool has_ceilings() const override { return has_ceilings_; }

  // Its routes may form any cycle.
  int next_channel(LinkId /*from*/, LinkId /*to*/, int channel) const override { return channel + 1; }

 private:
  // Equal cables with consecutive links. There are none if the bandwidth is zero.
  struct Cables {
    LinkSpec spec;
    LinkId first = kUnshared;
  };

  struct ZoneState {
    Cables cables;
    Cables limiters;
    Cables backbone;
    Cables loopback;
    mutable ShortestWays ways;
  };

  struct Journey {
    HostId from = -1;
    HostId to = -1;
    std::vector<LinkId> links;
    Seconds latency = 0;
    BytesPerSecond ceiling = kInfinity;
  };

  Cables add_cables(const LinkSpec& link, std::int64_t count, MaxMin& solver) {
    has_ceilings_ |= link.duplex == Duplex::Unshared;
    if (link.duplex == Duplex::Unshared || count == 0) return {link};
    const bool is_full = link.duplex == Duplex::Full;
    return {link, solver.add_links(is_full ? 2 * count : count, link.bandwidth, is_full)};
  }

  // The last answer is kept, since one message asks several questions.
  const Journey& travel(HostId from, HostId to) const {
    if (journey_.from == from && journey_.to == to) return journey_;
    journey_.from = from;
    journey_.to = to;
    journey_.links.clear();
    journey_.latency = 0;
    journey_.ceiling = kInfinity;
    walk(from, to);
    return journey_;
  }

  void cross(const Cables& cables, int number = 0, bool down = false) const {
    if (cables.spec.bandwidth == 0) return;
    journey_.latency += cables.spec.latency;
    if (cables.first == kUnshared)
      journey_.ceiling = std::min(journey_.ceiling, cables.spec.bandwidth);
    else
      journey_.links.push_back(cables.first +
                               (cables.spec.duplex == Duplex::Full ? 2 * number + down : number));
  }

  void cross(GraphSpec::Crossing crossing) const { cross(links_[crossing.link], 0, crossing.down); }

  void walk(NodeId from, NodeId to) const {
    const GraphSpec::Node* start = &spec_.nodes[from];
    const GraphSpec::Node* end = &spec_.nodes[to];
    while (start->zone != end->zone) {
      const GraphSpec::Node*& deeper =
          spec_.zones[start->zone].depth >= spec_.zones[end->zone].depth ? start : end;
      deeper = &spec_.nodes[spec_.zones[deeper->zone].node];
    }
    const Zone& zone = spec_.zones[start->zone];
    const ZoneState& state = zones_[start->zone];
    const Path* listed = listed_path(zone, start->position, end->position);
    if (from == to && listed == nullptr && zone.loopback) return cross(state.loopback);
    if (zone.routing == GraphSpec::Routing::Star) return walk_star(zone, state, from, to);

    NodeId reached = from;
    if (zone.routing == GraphSpec::Routing::Shortest && from != to && !zone.paths.empty())
      reached = follow_shortest(zone, state, from, *start, *end);
    else if (listed != nullptr)
      reached = follow(from, *listed);
    else
      no_route(zone, *start, *end);
    if (reached != to) walk(reached, to);
  }

  static const Path* listed_path(const Zone& zone, int from, int to) {
    if (zone.paths.empty()) return nullptr;
    const auto path = zone.paths[from].find(to);
    return path == zone.paths[from].end() ? nullptr : &path->second;
  }

  // These two return where they arrive.
  NodeId follow(NodeId from, const Path& path) const {
    if (from != path.from_gateway) walk(from, path.from_gateway);
    for (const GraphSpec::Crossing crossing : path.crossings) cross(crossing);
    return path.to_gateway;
  }

  NodeId follow_shortest(const Zone& zone, const ZoneState& state, NodeId from, const GraphSpec::Node& start,
                         const GraphSpec::Node& end) const {
    std::vector<const Path*> paths;
    for (int position = end.position; position != start.position;) {
      const int stop = state.ways.last_stop(start.position, position);
      if (stop == ShortestWays::kNone) no_route(zone, start, end);
      paths.push_back(listed_path(zone, stop, position));
      position = stop;
    }
    for (; !paths.empty(); paths.pop_back()) from = follow(from, *paths.back());
    return from;
  }

  // Routers sit at the centre. A message crosses no link of the star twice, even on its way back to its host.
  void walk_star(const Zone& zone, const ZoneState& state, NodeId from, NodeId to) const {
    bool crosses_backbone = false;
    for (const bool down : {false, true}) {
      const NodeId node = down ? to : from;
      const int position = spec_.nodes[node].position;
      const bool returning = down && from == to;
      const bool is_host = position < zone.hosts;
      if (is_host && !returning) cross(state.limiters, position);
      if (const auto port = zone.ports.find(node); port != zone.ports.end()) {
        const auto [up_link, down_link] = port->second;
        const bool same = up_link.link == down_link.link && links_[up_link.link].spec.duplex != Duplex::Full;
        if (!returning || !same) cross(down ? down_link : up_link);
        crosses_backbone = true;
      } else if (is_host) {
        if (!zone.cable) no_route(zone, spec_.nodes[from], spec_.nodes[to]);
        if (!returning || zone.cable->duplex == Duplex::Full) cross(state.cables, position, down);
        crosses_backbone = true;
      }
    }
    if (crosses_backbone) cross(state.backbone);
  }

  // It comes to light in the middle of an MPI call, where only this kind of error ends the run.
  [[noreturn]] void no_route(const Zone& zone, const GraphSpec::Node& start,
                             const GraphSpec::Node& end) const {
    const HostId from = std::exchange(journey_.from, -1);
    throw InputError(format(
        "{}: a message from {} to {} needs a route from \"{}\" to \"{}\", and the zone \"{}\" has none. Add "
        "one, or choose other hosts with --hostfile.",
        zone.place, spec_.nodes[from].name, spec_.nodes[journey_.to].name, start.name, end.name,
        spec_.nodes[zone.node].name));
  }

  GraphSpec spec_;
  bool has_ceilings_ = false;
  std::vector<Cables> links_;
  std::vector<ZoneState> zones_;
  mutable Journey journey_;
};

}  // namespace

std::unique_ptr<Topology> make_topology(const GraphSpec& spec, HostId /*hosts*/, LinkSpec /*link*/,
                                        MaxMin& solver) {
  return std::make_unique<Graph>(spec, solver);
}

}  // namespace emu
