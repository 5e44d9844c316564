#include "libemu/net/network_meter.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <variant>

#include "libemu/platform/graph.h"
#include "libemu/platform/switches.h"
#include "libemu/platform/topology_specs.h"

namespace emu {
namespace {

struct Parts {
  double switches = 0;
  double cables = 0;
};

Parts parts_of(const FlatSpec& /*spec*/, double hosts) { return {1, hosts}; }

Parts parts_of(const FatTreeSpec& spec, double hosts) {
  Parts parts;
  double groups = hosts, members = 1;
  for (std::size_t level = 0; level < spec.children.size(); ++level) {
    members *= spec.parents[level];
    parts.cables += groups * members * spec.cables[level];
    groups = std::ceil(groups / spec.children[level]);
    parts.switches += groups * members;
  }
  return parts;
}

Parts parts_of(const std::shared_ptr<const TorusSpec>& spec, double hosts) {
  const double routers = hosts / spec->hosts_per_router;
  double cables_each = 0;
  for (const int length : spec->dimensions) cables_each += std::min(length - 1, 2) / 2.0;
  return {routers, routers * cables_each + (spec->direct ? 0 : hosts)};
}

Parts parts_of(const std::shared_ptr<const DragonflySpec>& spec, double hosts) {
  const auto pairs = [](double count) { return count * (count - 1) / 2; };
  const int routers_in_group = spec->rows * spec->columns;
  const int between_two_groups = spec->wiring == DragonflySpec::Wiring::SimGrid
                                     ? 1
                                     : routers_in_group * spec->global_ports / std::max(spec->groups - 1, 1);
  const double in_group = spec->rows * pairs(spec->columns) * spec->row_bundle +
                          spec->columns * pairs(spec->rows) * spec->column_bundle;
  return {static_cast<double>(spec->groups) * routers_in_group,
          hosts + spec->groups * in_group + pairs(spec->groups) * between_two_groups * spec->global_bundle};
}

Parts parts_of(const std::shared_ptr<const CabinetsSpec>& spec, double hosts) {
  double cabinets = 0;
  for (const CabinetsSpec::Level& level : spec->levels)
    cabinets += static_cast<double>(level.children.size());
  return {cabinets + 1, hosts + cabinets};
}

Parts parts_of(const std::shared_ptr<const SwitchesSpec>& spec, double /*hosts*/) {
  std::size_t cables = 0;
  for (const SwitchesSpec::Parents& parents : spec->above_switch) cables += parents.size();
  for (const int attachment : spec->attachment_of_host) cables += spec->attachments[attachment].size();
  return {static_cast<double>(spec->names.size()), static_cast<double>(cables)};
}

Parts parts_of(const std::shared_ptr<const GraphSpec>& /*spec*/, double /*hosts*/) { return {}; }

template <typename Spec>
const Spec* topology_as(const Platform& platform) {
  const auto* spec = std::get_if<std::shared_ptr<const Spec>>(&platform.network.topology);
  return spec ? spec->get() : nullptr;
}

void split_cables(Platform& machine) {
  machine.network.link.duplex = Duplex::Full;
  if (const auto* graph = topology_as<GraphSpec>(machine)) {
    auto split = std::make_shared<GraphSpec>(*graph);
    for (LinkSpec& link : split->links) link.duplex = Duplex::Full;
    machine.network.topology = split;
  }
  if (const auto* cabinets = topology_as<CabinetsSpec>(machine)) {
    auto split = std::make_shared<CabinetsSpec>(*cabinets);
    for (CabinetsSpec::Level& level : split->levels) level.uplink.duplex = Duplex::Full;
    machine.network.topology = split;
  }
}

}  // namespace

Watts NetworkMeter::idle_power(HostId hosts) const {
  const PowerSpec& power = *platform_.power;
  const Parts parts =
      std::visit([&](const auto& spec) { return parts_of(spec, hosts); }, platform_.network.topology);
  Watts idle =
      platform_.network.rails * (parts.switches * power.each_switch + parts.cables * power.each_cable.idle);
  for (const CablePower& link : power.graph_links) idle += link.idle;
  return idle;
}

NetworkMeter::NetworkMeter(const Platform& platform) : platform_(platform) {
  const PowerSpec& power = *platform.power;
  const auto varies = [](const CablePower& link) { return link.busy > link.idle; };
  if (!varies(power.each_cable) && std::ranges::none_of(power.graph_links, varies)) return;
  split_cables(machine_ = platform);
  paths_.emplace(machine_, solver_);
  const auto* dragonfly = topology_as<DragonflySpec>(platform);
  misses_detours_ = dragonfly && dragonfly->routing == DragonflySpec::Routing::Ugal;
}

Joules NetworkMeter::energy_per_byte(LinkId link) const {
  const auto per_byte = [](const CablePower& power, Duplex duplex, BytesPerSecond bandwidth) {
    return (power.busy - power.idle) / (duplex == Duplex::Full ? 2 * bandwidth : bandwidth);
  };
  const PowerSpec& power = *platform_.power;
  // A graph's listed links come first.
  if (const auto* graph = topology_as<GraphSpec>(platform_)) {
    if (link / 2 >= graph->links.size()) return 0;
    return per_byte(power.graph_links[link / 2], graph->links[link / 2].duplex, solver_.capacity(link));
  }
  if (!solver_.is_cable(link)) return 0;
  // A dragonfly's bundle is one link, of which a byte takes one cable.
  const LinkSpec& cable = platform_.network.link;
  return per_byte(power.each_cable, cable.duplex,
                  topology_as<DragonflySpec>(platform_) ? cable.bandwidth : solver_.capacity(link));
}

Joules NetworkMeter::energy_to_carry(HostId from, HostId to, double bytes) {
  if (!paths_ || paths_->uses_loopback(from, to)) return 0;
  paths_->find(from, to, route_);
  Joules energy = 0;
  for (const Hop& hop : route_.hops()) energy += bytes * energy_per_byte(hop.link);
  paths_->release(route_);
  return energy;
}

}  // namespace emu
