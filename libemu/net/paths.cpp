#include "libemu/net/paths.h"

#include <algorithm>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {

Paths::Paths(const Platform& platform, MaxMin& solver)
    : spec_(platform.network),
      solver_(solver),
      topology_(make_topology(platform, solver)),
      adaptive_(topology_->is_adaptive()),
      has_ceilings_(topology_->has_ceilings() || spec_.window > 0) {
  if (spec_.host_limiter < kInfinity) first_limiter_ = solver.add_links(platform.hosts, spec_.host_limiter);
  if (spec_.loopback_shared) first_loopback_ = solver.add_links(platform.hosts, spec_.loopback.bandwidth);
  add_cards(platform);
  first_ceiling_ = solver.link_count();
}

void Paths::add_cards(const Platform& platform) {
  for (const HostGroup& group : platform.host_groups) {
    if (group.card_bandwidth == kInfinity) continue;
    cards_.resize(platform.hosts);
    const LinkId first = solver_.add_links(std::int64_t{2} * group.count, group.card_bandwidth);
    for (HostId i = 0; i < group.count && group.first + i < platform.hosts; ++i)
      cards_[group.first + i] = first + 2 * i;
  }
}

Paths::Path Paths::find(HostId from, HostId to, Route& route) {
  route.clear();
  Seconds latency = spec_.loopback.latency;
  BytesPerSecond ceiling = kInfinity;
  if (!uses_loopback(from, to)) [[likely]] {
    if (first_limiter_) {
      route.append(*first_limiter_ + from);
      route.append(*first_limiter_ + to);
    }
    if (!cards_.empty()) {
      if (const auto card = cards_[from]) route.append(*card);
      if (const auto card = cards_[to]) route.append(*card + 1);
    }
    latency = topology_->route(from, to, route);
    if (has_ceilings_) ceiling = topology_->ceiling(from, to);
  } else {
    EMU_ASSERT(first_loopback_);
    route.append(*first_loopback_ + from);
  }

  double weight = 1;
  if (spec_.sharing == Sharing::InverseLatency && latency > 0) {
    Seconds delay = latency;
    if (spec_.sharing_bytes > 0) {
      const auto bytes = static_cast<double>(spec_.sharing_bytes);
      delay += bytes / ceiling;
      for (const Hop& hop : route.hops()) delay += bytes / solver_.capacity(hop.link);
    }
    weight = 1 / delay;
  }
  if (has_ceilings_) [[unlikely]] {
    if (spec_.window > 0) ceiling = std::min(ceiling, static_cast<double>(spec_.window) / (2 * latency));
    if (ceiling < narrowest(route)) append_ceiling(ceiling, route);
  }
  return {latency, weight};
}

BytesPerSecond Paths::narrowest(const Route& route) const {
  BytesPerSecond narrowest = kInfinity;
  for (const Hop& hop : route.hops()) narrowest = std::min(narrowest, solver_.capacity(hop.link));
  return narrowest;
}

std::string Paths::name_of(LinkId link, const Platform& platform) const {
  for (const auto& [first, kind] : {std::pair{first_limiter_, "limiter"}, {first_loopback_, "loopback"}})
    if (first && link - *first < static_cast<LinkId>(platform.hosts))
      return format("{} {}", platform.host_name(static_cast<HostId>(link - *first)), kind);
  for (HostId host = 0; host < std::ssize(cards_); ++host)
    if (const auto card = cards_[host]; card && link - *card < 2)
      return format("{} card, {}", platform.host_name(host), link == *card ? "out" : "in");
  const std::string name = topology_->name_of(link, platform);
  return name.empty() ? format("link {}", link) : name;
}

void Paths::append_ceiling(BytesPerSecond ceiling, Route& route) {
  if (spare_ceilings_.empty()) spare_ceilings_.push_back(solver_.add_links(1, ceiling));
  solver_.set_capacity(spare_ceilings_.back(), ceiling);
  route.append(spare_ceilings_.back());
  spare_ceilings_.pop_back();
}

void Paths::give_back(const Route& route) {
  if (adaptive_) topology_->release(route);
  if (is_private(route)) spare_ceilings_.push_back(route.hops().back().link);
}

}  // namespace emu
