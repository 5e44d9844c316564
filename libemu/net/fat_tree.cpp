// A fat tree of any depth, with D-mod-k routing.
//
// Hosts are level 0. The nodes of level l that sit above the same hosts form a group: it spans
// children[0] * ... * children[l-1] hosts and has W(l) = parents[0] * ... * parents[l-1] members. A message
// climbs until its group spans the destination d, leaving level l by port (d / W(l)) mod (parents * cables),
// where the parent varies fastest. These choices are the digits of d in a mixed radix, so the message meets
// member d mod W(l) at each level, going up and coming down, and no switch needs to be represented. The
// cables above a group are numbered by the member that they reach, plus W(l+1) times their rank among
// parallel cables. On the way down, the source picks that rank.
#include <algorithm>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/net/cables.h"
#include "libemu/net/divisor.h"

namespace emu {

namespace {

class FatTree final : public UniformTopology {
 public:
  FatTree(const FatTreeSpec& spec, HostId hosts, LinkSpec link, MaxMin& solver)
      : UniformTopology(ceiling_of(link)), latency_(link.latency) {
    EMU_ASSERT(spec.parents.size() == spec.children.size() && spec.cables.size() == spec.children.size());
    // Only the levels and groups that have traffic get links. Capped products cannot overflow, and a
    // tree that reaches the cap has too many links for the solver, which says so.
    constexpr std::int64_t kCap = std::int64_t{1} << 31;
    std::int64_t span = 1;
    std::int64_t members = 1;
    for (std::size_t level = 0; level == 0 || span < hosts; ++level) {
      EMU_ASSERT(level < spec.children.size());
      EMU_ASSERT(spec.children[level] > 0 && spec.parents[level] > 0 && spec.cables[level] > 0);
      members = std::min(members * spec.parents[level], kCap);
      const std::int64_t cables = std::min(members * spec.cables[level], kCap);
      const std::int64_t groups = (hosts + span - 1) / span;
      const std::int64_t span_above = std::min(span * spec.children[level], kCap);
      const std::int64_t switches = (hosts + span_above - 1) / span_above * members;
      tiers_.push_back({Divisor(span), Divisor(cables), Divisor(members), Divisor(spec.cables[level]),
                        Cables(groups * cables, link, solver), Divisor(span_above),
                        Limiters(switches, spec.switch_limiter, solver)});
      span = span_above;
    }
  }

  Seconds route(HostId from, HostId to, Route& route) override {
    const unsigned top = height(from, to);
    for (unsigned level = 0; level < top; ++level) tiers_[level].go_up(from, to, route);
    for (unsigned level = top; level-- > 0;) tiers_[level].go_down(from, to, route);
    if (tiers_.front().limiters.exist()) {
      for (unsigned level = 0; level < top; ++level) tiers_[level].pass_switch(from, to, route);
      for (unsigned level = 0; level + 1 < top; ++level) tiers_[level].pass_switch(to, to, route);
    }
    return 2 * top * latency_;
  }

  Seconds latency(HostId from, HostId to) const override { return 2 * height(from, to) * latency_; }

  std::string name_of(LinkId link, const Platform& platform) const override {
    for (std::size_t level = 0; level < tiers_.size(); ++level) {
      const Tier& tier = tiers_[level];
      if (const auto found = tier.limiters.find(link))
        return format("switch {} of level {}", found->cable, level + 1);
      const auto found = tier.cables.find(link);
      if (!found || (level == 0 && tier.cables_per_group.value() == 1)) continue;
      const auto first =
          static_cast<HostId>(tier.cables_per_group.quotient(found->cable) * tier.hosts_per_group.value());
      const HostId last =
          std::min<std::int64_t>(std::int64_t{first} + tier.hosts_per_group.value(), platform.hosts) - 1;
      return format("level {} cable {} above {}{}{}", level + 1,
                    tier.cables_per_group.remainder(found->cable), platform.host_name(first),
                    last == first ? "" : " to " + platform.host_name(last), found->way);
    }
    return tiers_.front().cables.name_by_host(link, platform);
  }

 private:
  // The cables between one level and the next, and the switches above them.
  struct Tier {
    Divisor hosts_per_group;
    Divisor cables_per_group;
    Divisor members_above;
    Divisor parallel_cables;
    Cables cables;
    Divisor hosts_per_group_above;
    Limiters limiters;

    std::uint32_t first_cable(HostId below) const {
      return hosts_per_group.quotient(below) * cables_per_group.value();
    }

    void go_up(HostId from, HostId to, Route& route) const {
      cables.cross(first_cable(from) + cables_per_group.remainder(to), Cables::Forth, route);
    }

    void go_down(HostId from, HostId to, Route& route) const {
      const std::uint32_t cable =
          members_above.remainder(to) + members_above.value() * parallel_cables.remainder(from);
      cables.cross(first_cable(to) + cable, Cables::Back, route);
    }

    void pass_switch(HostId below, HostId to, Route& route) const {
      limiters.pass(
          hosts_per_group_above.quotient(below) * members_above.value() + members_above.remainder(to), route);
    }
  };

  // The level at which a message turns round.
  unsigned height(HostId from, HostId to) const {
    unsigned level = 1;
    for (; level < tiers_.size(); ++level) {
      const Divisor& group = tiers_[level].hosts_per_group;
      if (group.quotient(from) == group.quotient(to)) break;
    }
    return level;
  }

  std::vector<Tier> tiers_;
  Seconds latency_;
};

}  // namespace

std::unique_ptr<Topology> make_topology(const FatTreeSpec& spec, HostId hosts, LinkSpec link,
                                        MaxMin& solver) {
  return std::make_unique<FatTree>(spec, hosts, link, solver);
}

}  // namespace emu
