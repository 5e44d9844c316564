// A hierarchy of cabinets. A message climbs to the lowest switch that has both hosts below it.
#include <algorithm>
#include <vector>

#include "libemu/net/cables.h"
#include "libemu/platform/topology_specs.h"

namespace emu {

namespace {

class Cabinets final : public Topology {
 public:
  Cabinets(const CabinetsSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver) {
    add_tier(hosts, link, kInfinity, solver);
    for (const CabinetsSpec::Level& level : spec.levels) {
      std::vector<int>& parents = tiers_.back().parents;
      for (int cabinet = 0; cabinet < std::ssize(level.children); ++cabinet)
        parents.insert(parents.end(), level.children[cabinet], cabinet);
      add_tier(std::ssize(level.children), level.uplink, level.limiter, solver);
    }
    tiers_.back().parents.resize(spec.levels.back().children.size(), 0);
  }

  Seconds route(HostId from, HostId to, Route& route) override {
    return cross(tiers_.data(), from, to, route).latency;
  }

  Seconds latency(HostId from, HostId to) const override { return top(from, to).latency; }
  BytesPerSecond ceiling(HostId from, HostId to) const override { return top(from, to).ceiling; }
  bool has_ceilings() const override { return tiers_.back().ceiling < kInfinity; }

  std::string name_of(LinkId link, const Platform& platform) const override {
    for (std::size_t level = 1; level < tiers_.size(); ++level) {
      if (const auto found = tiers_[level].uplinks.find(link))
        return format("uplink of cabinet {} of level {}{}", found->cable, level, found->way);
      if (const auto found = tiers_[level].limiters.find(link))
        return format("cabinet {} of level {}", found->cable, level);
    }
    return tiers_.front().uplinks.name_by_host(link, platform);
  }

 private:
  // The hosts, or the cabinets of one level.
  struct Tier {
    Cables uplinks;
    Limiters limiters;
    Seconds latency;  // of a route that turns round just above this tier
    BytesPerSecond ceiling;
    std::vector<int> parents;
  };

  void add_tier(std::int64_t count, LinkSpec uplink, BytesPerSecond limiter, MaxMin& solver) {
    Tier tier{Cables(count, uplink, solver), Limiters(count, limiter, solver), 2 * uplink.latency,
              ceiling_of(uplink)};
    if (!tiers_.empty()) {
      tier.latency += tiers_.back().latency;
      tier.ceiling = std::min(tier.ceiling, tiers_.back().ceiling);
    }
    tiers_.push_back(std::move(tier));
  }

  // Between two members of that tier. Both return the last tier whose uplinks the message takes.
  static const Tier& cross(const Tier* tier, int source, int target, Route& route) {
    tier->uplinks.cross(source, Cables::Forth, route);
    tier->limiters.pass(source, route);
    const int above_source = tier->parents[source], above_target = tier->parents[target];
    const Tier& top =
        above_source == above_target ? *tier : cross(tier + 1, above_source, above_target, route);
    tier->limiters.pass(target, route);
    tier->uplinks.cross(target, Cables::Back, route);
    return top;
  }

  const Tier& top(int source, int target) const {
    for (const Tier* tier = tiers_.data();; ++tier) {
      source = tier->parents[source];
      target = tier->parents[target];
      if (source == target) return *tier;
    }
  }

  std::vector<Tier> tiers_;
};

}  // namespace

std::unique_ptr<Topology> make_topology(const CabinetsSpec& spec, HostId hosts, LinkSpec link,
                                        MaxMin& solver) {
  return std::make_unique<Cabinets>(spec, hosts, link, solver);
}

}  // namespace emu
