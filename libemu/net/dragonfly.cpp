// A dragonfly: groups wired all to all, each a mesh of routers whose rows and columns are wired all to all.
//
// A minimal route has one global cable, and on either side of it at most a step along a row and one along a
// column. That is short, but all the traffic between two groups meets on the few cables that join them.
// Valiant's routing spreads it by going through a random router first, which doubles the load of the whole
// network. UGAL takes such a detour only where it looks faster.
//
// The global ports of a group are numbered router by router and dealt out to the other groups in turn, like
// cards: port p leads to the group that is 1 + p mod (groups - 1) further on, and was dealt in round
// p / (groups - 1). A cable joins the two ports that were dealt to each other's group in the same round. The
// ports of an incomplete last round stay empty.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/base/random.h"
#include "libemu/net/cables.h"
#include "libemu/net/divisor.h"
#include "libemu/platform/topology_specs.h"

namespace emu {

namespace {

// Sets of places, with a cable between every two of a set.
class Cliques {
 public:
  Cliques(std::int64_t count, std::int64_t size, LinkSpec link, int bundle, MaxMin& solver)
      : pairs_(size * (size - 1) / 2),
        cables_(count * pairs_, {link.bandwidth * bundle, link.latency, link.duplex}, solver) {}

  void cross(std::uint32_t clique, std::uint32_t from, std::uint32_t to, Route& route) const {
    const auto [low, high] = std::minmax(from, to);
    cables_.cross(clique * pairs_ + high * (high - 1) / 2 + low, from < to ? Cables::Forth : Cables::Back,
                  route);
  }

  bool have(LinkId link) const { return cables_.find(link).has_value(); }

  // Empty if the link is not among them.
  std::string name_of(LinkId link, const char* clique, const char* place) const {
    const auto found = cables_.find(link, ", forth", ", back");
    if (!found) return "";
    std::uint32_t low = found->cable % pairs_;
    std::uint32_t high = 1;
    for (; low >= high; ++high) low -= high;
    return format("{} {}: {} {} to {}{}", clique, found->cable / pairs_, place, low, high, found->way);
  }

 private:
  std::uint32_t pairs_;
  Cables cables_;
};

class Dragonfly final : public UniformTopology {
 public:
  Dragonfly(const DragonflySpec& spec, HostId hosts, LinkSpec link, MaxMin& solver)
      : UniformTopology(ceiling_of(link)),
        spec_(spec),
        solver_(solver),
        latency_(link.latency),
        routers_(hosts / spec.hosts_per_router),
        hosts_per_router_(spec.hosts_per_router),
        routers_per_group_(spec.rows * spec.columns),
        columns_(spec.columns),
        other_groups_(std::max(spec.groups - 1, 1)),
        ports_(spec.global_ports),
        rounds_(spec.wiring == DragonflySpec::Wiring::SimGrid
                    ? 1
                    : other_groups_.quotient(routers_per_group_.value() * spec.global_ports)),
        host_cables_(hosts, link, solver),
        limiters_(routers_, spec.switch_limiter, solver),
        first_inner_link_(solver.link_count()),
        global_cables_(rounds_, spec.groups, link, spec.global_bundle, solver),
        row_cables_(spec.groups * spec.rows, spec.columns, link, spec.row_bundle, solver),
        column_cables_(spec.groups * spec.columns, spec.rows, link, spec.column_bundle, solver) {
    EMU_ASSERT(rounds_ > 0);
    if (spec.routing == DragonflySpec::Routing::Ugal)
      under_way_.resize(solver.link_count() - first_inner_link_);
  }

  Seconds route(HostId from, HostId to, Route& route) override {
    const int source = hosts_per_router_.quotient(from);
    const int target = hosts_per_router_.quotient(to);
    const Path path = choose_path(source, target);
    host_cables_.cross(from, Cables::Forth, route);
    limiters_.pass(source, route);
    for (const Step& step : path.steps()) {
      step.cross(route);
      limiters_.pass(step.router, route);
    }
    host_cables_.cross(to, Cables::Back, route);
    count(route, 1);
    return (2 + path.length) * latency_;
  }

  Seconds latency(HostId from, HostId to) const override {
    Path path;
    go(hosts_per_router_.quotient(from), hosts_per_router_.quotient(to), path);
    return (2 + path.length) * latency_;
  }

  bool is_adaptive() const override {
    return spec_.routing == DragonflySpec::Routing::Valiant || spec_.routing == DragonflySpec::Routing::Ugal;
  }
  void seed(std::uint64_t seed) override { random_ = Random(seed, kDetourStream); }
  void release(const Route& route) override { count(route, -1); }

  // On one channel a packet may take a row, a column and a global cable, in that order.
  int next_channel(LinkId from, LinkId to, int channel) const override {
    const auto stage = [&](LinkId link) {
      return row_cables_.have(link) ? 1 : column_cables_.have(link) ? 2 : global_cables_.have(link) ? 3 : 0;
    };
    return stage(to) == 0 ? 0 : channel + (stage(to) <= stage(from));
  }

  std::string name_of(LinkId link, const Platform& platform) const override {
    if (const auto found = limiters_.find(link)) return format("router {}", found->cable);
    // At most one of them knows the link.
    return host_cables_.name_by_host(link, platform) + global_cables_.name_of(link, "global cable", "group") +
           row_cables_.name_of(link, "row", "column") + column_cables_.name_of(link, "column", "row");
  }

 private:
  struct Place {
    int group;
    int row;
    int column;
  };

  // Over one cable between routers.
  struct Step {
    const Cliques* cables;
    int clique;
    int from;
    int to;
    int router;  // the one reached

    void cross(Route& route) const { cables->cross(clique, from, to, route); }
  };

  struct Path {
    std::array<Step, 10> storage;  // two minimal routes
    int length = 0;

    void add(Step step) { storage[length++] = step; }
    std::span<const Step> steps() const { return {storage.data(), static_cast<std::size_t>(length)}; }
  };

  // A global cable. Its ends are numbered within their groups.
  struct Bridge {
    int round;
    int exit;
    int entry;
  };

  Place place_of(int group, int member) const {
    return {group, static_cast<int>(columns_.quotient(member)), static_cast<int>(columns_.remainder(member))};
  }

  int router_at(Place place) const {
    return (place.group * spec_.rows + place.row) * spec_.columns + place.column;
  }

  // Picks the first cable at or after the router's own ports, which spreads the routers evenly over the
  // cables; or the one before that, if it saves leaving the row.
  Bridge find_bridge(int group, int member, int other_group) const {
    if (spec_.wiring == DragonflySpec::Wiring::SimGrid) return {0, other_group, group};
    const int others = other_groups_.value();
    const int seat = other_group - group - 1 + (other_group < group ? spec_.groups : 0);
    const auto bridge_of = [&](int round) -> Bridge {
      return {round, static_cast<int>(ports_.quotient(round * others + seat)),
              static_cast<int>(ports_.quotient(round * others + others - 1 - seat))};
    };
    const auto in_row = [&](Bridge bridge) {
      return columns_.quotient(bridge.exit) == columns_.quotient(member);
    };
    const int round = other_groups_.quotient(member * spec_.global_ports + others - 1 - seat);
    const Bridge next = bridge_of(round < rounds_ ? round : 0);
    if (round == 0 || in_row(next)) return next;
    const Bridge previous = bridge_of(std::min(round, rounds_) - 1);
    return in_row(previous) ? previous : next;
  }

  // SimGrid forgets the row in the last step along one, and goes on from row 0.
  void go_within_group(Place at, Place target, bool forgets_row, Path& path) const {
    if (at.column != target.column) {
      const int row = at.group * spec_.rows + at.row;
      const int column = std::exchange(at.column, target.column);
      if (forgets_row) at.row = 0;
      path.add({&row_cables_, row, column, at.column, router_at(at)});
    }
    if (at.row != target.row)
      path.add(
          {&column_cables_, at.group * spec_.columns + at.column, at.row, target.row, router_at(target)});
  }

  // Adds the minimal route between two routers.
  void go(int source, int target, Path& path) const {
    const int member = routers_per_group_.remainder(source);
    Place at = place_of(routers_per_group_.quotient(source), member);
    const Place end = place_of(routers_per_group_.quotient(target), routers_per_group_.remainder(target));
    if (const int group = at.group; group != end.group) {
      const Bridge bridge = find_bridge(group, member, end.group);
      go_within_group(at, place_of(group, bridge.exit), /*forgets_row=*/false, path);
      at = place_of(end.group, bridge.entry);
      path.add({&global_cables_, bridge.round, group, end.group, router_at(at)});
    }
    go_within_group(at, end, spec_.routing == DragonflySpec::Routing::SimGrid, path);
  }

  Path choose_path(int source, int target) {
    Path minimal;
    if (source == target) return minimal;
    if (spec_.routing != DragonflySpec::Routing::Valiant) go(source, target, minimal);
    if (!is_adaptive()) return minimal;
    const int middle = random_.below(routers_);
    Path detour;
    go(source, middle, detour);
    go(middle, target, detour);
    return spec_.routing == DragonflySpec::Routing::Valiant || delay(detour) < delay(minimal) ? detour
                                                                                              : minimal;
  }

  // UGAL's estimate: the length of the path, times the crowd that the message would find at its worst cable.
  double delay(const Path& path) {
    scratch_.clear();
    for (const Step& step : path.steps()) step.cross(scratch_);
    double worst = 0;
    for (const Hop& hop : scratch_.hops()) {
      const int crowd = queue_at ? queue_at(hop.link) : under_way_[hop.link - first_inner_link_];
      worst = std::max(worst, (crowd + 1) / solver_.capacity(hop.link));
    }
    return worst * path.length;
  }

  void count(const Route& route, int change) {
    if (under_way_.empty()) return;
    for (const Hop& hop : route.hops()) {
      const LinkId inner = hop.link - first_inner_link_;  // wraps round for the links before them
      if (inner < under_way_.size()) under_way_[inner] += change;
    }
  }

  DragonflySpec spec_;
  const MaxMin& solver_;
  Seconds latency_;
  int routers_;
  Divisor hosts_per_router_;
  Divisor routers_per_group_;
  Divisor columns_;
  Divisor other_groups_;
  Divisor ports_;  // global ones, of a router
  int rounds_;     // and so the cables between two groups

  Cables host_cables_;
  Limiters limiters_;
  LinkId first_inner_link_;  // the links of the three kinds below follow each other
  Cliques global_cables_;    // the groups, once for each round
  Cliques row_cables_;
  Cliques column_cables_;

  Random random_;
  std::vector<int> under_way_;  // messages on each link between routers; only UGAL counts them
  Route scratch_;
};

}  // namespace

std::unique_ptr<Topology> make_topology(const DragonflySpec& spec, HostId hosts, LinkSpec link,
                                        MaxMin& solver) {
  return std::make_unique<Dragonfly>(spec, hosts, link, solver);
}

}  // namespace emu
