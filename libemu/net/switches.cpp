// Switches as a site lists them. A message climbs and then descends, by as few cables as it can.
//
// Where several ways up are equally short, the digits of the destination's number pick one, as in D-mod-k. So
// a regular fat tree has the routes of fat_tree.cpp. Several ways down are picked by the digit of their
// level.
#include "libemu/platform/switches.h"

#include <algorithm>
#include <array>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/net/cables.h"

namespace emu {

namespace {

class Switches final : public Topology {
 public:
  Switches(const SwitchesSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver)
      : spec_(spec),
        link_(link),
        uplink_{spec.uplink_bandwidth, link.latency, link.duplex},
        first_host_cable_(number_cables(hosts, [&](HostId host) { return std::ssize(leaves_of(host)); })),
        first_uplink_(
            number_cables(std::ssize(spec.names), [&](int at) { return std::ssize(spec.above_switch[at]); })),
        host_cables_(first_host_cable_.back(), link, solver),
        uplinks_(first_uplink_.back(), uplink_, solver),
        limiters_(std::ssize(spec.names), spec.switch_limiter, solver),
        below_(spec.names.size()),
        distances_(spec.attachments.size()) {
    for (int at = 0; at < std::ssize(below_); ++at) {
      int cable = first_uplink_[at];
      for (const int parent : spec.above_switch[at]) below_[parent].push_back({at, cable++});
    }
  }

  Seconds route(HostId from, HostId to, Route& route) override {
    const std::vector<Distance>& distances = distances_to(to);
    const int length = length_of(from, to);
    std::array<std::int64_t, kFar> strides;  // the value of the digit that picks a switch of each level
    int climbed = 0;
    std::int64_t stride = 1;
    const auto climb = [&](const SwitchesSpec::Parents& parents, const Cables& cables, int first_cable) {
      const int left = length - climbed - 1;
      const Pick pick =
          pick_among(parents, to / stride, [&](int parent) { return distances[parent].any == left; });
      cables.cross(first_cable + pick.position, Cables::Forth, route);
      limiters_.pass(parents[pick.position], route);
      strides[climbed++] = stride;
      stride = std::min<std::int64_t>(stride * pick.choices, std::int64_t{to} + 1);
      return parents[pick.position];
    };
    int at = climb(leaves_of(from), host_cables_, first_host_cable_[from]);
    while (distances[at].down != distances[at].any)
      at = climb(spec_.above_switch[at], uplinks_, first_uplink_[at]);
    for (int left = distances[at].down - 1; left > 0; --left) {
      const Pick pick = pick_among(below_[at], to / strides[std::min(left, climbed) - 1],
                                   [&](Child child) { return distances[child.number].down == left; });
      const Child child = below_[at][pick.position];
      uplinks_.cross(child.cable, Cables::Back, route);
      limiters_.pass(child.number, route);
      at = child.number;
    }
    const SwitchesSpec::Parents& leaves = leaves_of(to);
    host_cables_.cross(first_host_cable_[to] + (std::ranges::find(leaves, at) - leaves.begin()), Cables::Back,
                       route);
    return length * link_.latency;
  }

  Seconds latency(HostId from, HostId to) const override { return length_of(from, to) * link_.latency; }

  BytesPerSecond ceiling(HostId from, HostId to) const override {
    return std::min(ceiling_of(link_),
                    has_ceilings() && length_of(from, to) > 2 ? ceiling_of(uplink_) : kInfinity);
  }
  bool has_ceilings() const override { return link_.duplex == Duplex::Unshared; }

  std::string name_of(LinkId link, const Platform& platform) const override {
    if (const auto found = limiters_.find(link)) return format("switch {}", spec_.names[found->cable]);
    if (const auto found = uplinks_.find(link)) {
      const int child = owner_of(found->cable, first_uplink_);
      const int parent = spec_.above_switch[child][found->cable - first_uplink_[child]];
      return format("{} to {}{}", spec_.names[child], spec_.names[parent], found->way);
    }
    const auto found = host_cables_.find(link, ", out", ", in");
    if (!found) return "";
    const HostId host = owner_of(found->cable, first_host_cable_);
    const SwitchesSpec::Parents& leaves = leaves_of(host);
    return format(
        "{} cable{}{}", platform.host_name(host),
        leaves.size() == 1 ? "" : " to " + spec_.names[leaves[found->cable - first_host_cable_[host]]],
        found->way);
  }

 private:
  static constexpr std::uint8_t kFar = 100;  // more than twice the most levels

  // In cables, from a switch to a host.
  struct Distance {
    std::uint8_t down = kFar;
    std::uint8_t any = kFar;
  };

  struct Child {
    int number;
    int cable;
  };

  struct Pick {
    int position;
    int choices;
  };

  // The first cable of each owner, and then their total.
  template <typename Count>
  static std::vector<int> number_cables(std::int64_t owners, Count cables_of) {
    std::vector<int> firsts{0};
    for (int owner = 0; owner < owners; ++owner)
      firsts.push_back(firsts.back() + static_cast<int>(cables_of(owner)));
    return firsts;
  }

  static int owner_of(int cable, const std::vector<int>& firsts) {
    return static_cast<int>(std::ranges::upper_bound(firsts, cable) - firsts.begin()) - 1;
  }

  template <typename Way, typename Test>
  static Pick pick_among(const std::vector<Way>& ways, std::int64_t digits, Test is_shortest) {
    const auto choices = static_cast<int>(std::ranges::count_if(ways, is_shortest));
    EMU_ASSERT(choices > 0);
    std::int64_t skipped = digits % choices;
    int position = 0;
    while (!is_shortest(ways[position]) || skipped-- > 0) ++position;
    return {position, choices};
  }

  const SwitchesSpec::Parents& leaves_of(HostId host) const {
    return spec_.attachments[spec_.attachment_of_host[host]];
  }

  const std::vector<Distance>& distances_to(HostId host) const {
    std::vector<Distance>& distances = distances_[spec_.attachment_of_host[host]];
    if (!distances.empty()) return distances;
    distances.resize(below_.size());
    const auto shorten = [](std::uint8_t& distance, int next) {
      distance = std::min<int>(distance, next + 1);
    };
    for (const int leaf : leaves_of(host)) distances[leaf].down = 1;
    for (std::size_t at = 0; at < distances.size(); ++at)
      for (const int parent : spec_.above_switch[at]) shorten(distances[parent].down, distances[at].down);
    for (std::size_t at = distances.size(); at-- > 0;) {
      distances[at].any = distances[at].down;
      for (const int parent : spec_.above_switch[at]) shorten(distances[at].any, distances[parent].any);
    }
    return distances;
  }

  int length_of(HostId from, HostId to) const {
    const std::vector<Distance>& distances = distances_to(to);
    std::uint8_t nearest = kFar;
    for (const int leaf : leaves_of(from)) nearest = std::min(nearest, distances[leaf].any);
    // Placement has checked the first ranks, but not those that are spawned.
    if (nearest == kFar)
      throw InputError(
          format("a message needs a route from the switch {} to {}, and no switch is above both. Name the "
                 "hosts of one "
                 "fabric with --hostfile, or add a switch that joins the two.",
                 spec_.names[leaves_of(from).front()], spec_.names[leaves_of(to).front()]));
    return nearest + 1;
  }

  SwitchesSpec spec_;
  LinkSpec link_;
  LinkSpec uplink_;
  std::vector<int> first_host_cable_;
  std::vector<int> first_uplink_;
  Cables host_cables_;
  Cables uplinks_;
  Limiters limiters_;
  std::vector<std::vector<Child>> below_;
  mutable std::vector<std::vector<Distance>> distances_;  // by attachment, once a message has gone there
};

}  // namespace

std::unique_ptr<Topology> make_topology(const SwitchesSpec& spec, HostId hosts, LinkSpec link,
                                        MaxMin& solver) {
  return std::make_unique<Switches>(spec, hosts, link, solver);
}

}  // namespace emu
