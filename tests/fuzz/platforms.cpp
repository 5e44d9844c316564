#include "tests/fuzz/platforms.h"

#include <cmath>

#include "libemu/net/topology.h"
#include "libemu/platform/placement.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/topology_specs.h"
#include "tests/fuzz/harness.h"

namespace emu::fuzz {
namespace {

class Seen {
 public:
  std::string bytes;

  void any(double value) {
    EMU_ASSERT(!std::isnan(value));
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void amount(double value) {
    EMU_ASSERT(std::isfinite(value) && value >= 0);
    any(value);
  }

  // Something is divided by it.
  void rate(double value) {
    EMU_ASSERT(value > 0 && std::isfinite(1 / value));
    any(value);
  }
};

void check_messages(const MessageSpec& spec, Seen& seen) {
  EMU_ASSERT(spec.asynchronous_below <= spec.detached_below && spec.segments.at(0).from == 0);
  for (const Bytes size : {spec.asynchronous_below, spec.detached_below, spec.header}) seen.amount(size);
  for (const MessageSegment& segment : spec.segments) {
    for (const LinearCost& cost : {segment.send, segment.isend, segment.receive})
      seen.amount(cost.of(1 << 30));
    for (const double value : {segment.latency_factor, segment.busy_flow_bandwidth, segment.deviation})
      seen.amount(value);
    seen.rate(segment.bandwidth_factor);
    seen.rate(segment.flow_bandwidth);
  }
}

void check_values(const Platform& platform, Seen& seen) {
  EMU_ASSERT(platform.hosts >= 0 && platform.hosts <= kMostHosts && platform.slots_per_host >= 1);
  EMU_ASSERT(platform.host_names.empty() || std::ssize(platform.host_names) == platform.hosts);
  seen.amount(platform.hosts);
  const NetworkSpec& network = platform.network;
  for (const double value :
       {platform.relative_speed, network.host_limiter, network.loopback.bandwidth, platform.calls.probe,
        platform.calls.test, platform.calls.clock, platform.storage.latency, platform.storage.bandwidth})
    seen.rate(value);
  for (const double value : {network.link.bandwidth, network.link.latency, network.loopback.latency,
                             platform.calls.context_switch})
    seen.amount(value);
  check_messages(network.remote, seen);
  check_messages(network.local, seen);
  for (const auto& [name, model] : platform.kernels.by_name)
    for (const std::int64_t order : {1, 1 << 20}) seen.amount(model.at({}).cost({order, order, order}));
}

void check_routes(const Platform& platform, Seen& seen) {
  MaxMin solver;
  const std::unique_ptr<Topology> topology = make_topology(platform, solver);
  const HostId hosts[] = {0, 1 % platform.hosts, platform.hosts / 2, platform.hosts - 1};
  for (const HostId from : hosts) {
    for (const HostId to : hosts) {
      if (from == to && platform.network.has_loopback) continue;
      Route route;
      seen.amount(topology->latency(from, to));
      seen.amount(topology->route(from, to, route));
      seen.rate(topology->ceiling(from, to));
      for (const Hop& hop : route.hops()) {
        EMU_ASSERT(hop.link < solver.link_count());
        seen.bytes += topology->name_of(hop.link, platform);
      }
      if (topology->is_adaptive()) topology->release(route);
    }
  }
}

}  // namespace

bool is_small(const Platform& platform) {
  double size = platform.hosts + static_cast<double>(platform.slot_places.size());
  if (const auto* tree = std::get_if<FatTreeSpec>(&platform.network.topology))
    for (std::size_t level = 0; level < tree->parents.size(); ++level)
      size *= static_cast<double>(tree->parents[level]) * tree->cables[level];
  return size <= 5000;
}

std::string exercise(Platform platform) {
  Seen seen;
  check_values(platform, seen);
  if (!is_small(platform)) return seen.bytes;
  // The first hosts may have no speed, or lie in two fabrics.
  const auto hosts = unless_refused("--hostfile", [&] {
    return place_ranks(platform, platform.hosts == 0 ? 5 : std::min(platform.hosts, 5));
  });
  for (const HostId host : hosts.value_or(std::vector<HostId>())) {
    EMU_ASSERT(host >= 0 && host < platform.hosts);
    seen.bytes += platform.host_name(host);
    seen.rate(platform.group_of(host).relative_speed);
    seen.rate(platform.group_of(host).kernel_speed);
  }
  // A graph may lack routes between some hosts.
  unless_refused("route", [&] { return check_routes(platform, seen), true; });
  return seen.bytes;
}

}  // namespace emu::fuzz
