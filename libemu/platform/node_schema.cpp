#include "libemu/platform/node_schema.h"

#include <algorithm>
#include <map>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/noise.h"
#include "libemu/platform/hwloc.h"
#include "libemu/platform/schema.h"

namespace emu {
namespace {

constexpr Bytes kUsualCacheOfCore = 2 << 20;
constexpr int kMostMemoryDomains = 1024;

// Null if the sockets are given by their number, or not at all.
const Value* topology_file(const Value& table) {
  const Value* sockets = table.find("sockets");
  const Value* file = table.find("hwloc");
  if (file == nullptr || sockets == nullptr) return file;
  if (file->inherited == sockets->inherited)
    sockets->fail("hosts.hwloc gives the sockets too. Remove one of the two.");
  // A variation cannot remove a key of its base, so its own takes that one's place.
  return file->inherited ? nullptr : file;
}

NodeLayout read_topology_file(const Value& file) {
  const std::string path = file.file_path();
  try {
    return read_hwloc_layout(path);
  } catch (const InputError& error) {
    file.fail(error.what());
  }
}

// Slots are spread over the sockets. Only with fewer slots than sockets do the other cores matter.
NodeLayout layout_by_numbers(const Value& table, int slots, int cores) {
  const Value* sockets = table.find("sockets");
  const Value* domains = table.find("memory_domains");
  if (sockets == nullptr && domains == nullptr) return {};
  const std::int64_t count = sockets != nullptr ? sockets->integer(1, kMostHosts) : 1;
  const int places = slots >= count && domains == nullptr ? slots : std::max(slots, cores);
  if (count > places)
    sockets->fail(
        format("{} sockets need as many slots, and a host has {}. Raise hosts.slots.", count, places));
  NodeLayout layout;
  for (int place = 0; place < places; ++place) {
    const auto socket = static_cast<int>(place * count / places);
    layout.cores.push_back({socket, socket, place});
  }
  return layout;
}

void divide_memory(const Value& domains, std::vector<Core>& cores) {
  const std::int64_t count = domains.integer(1, kMostMemoryDomains);
  if (count > std::ssize(cores))
    domains.fail(format("{} domains need as many cores, and a host has {}. Raise hosts.slots or hosts.cores.",
                        count, cores.size()));
  for (std::int64_t i = 0; i < std::ssize(cores); ++i)
    cores[i].domain = static_cast<int>(i * count / std::ssize(cores));
}

// Which socket and domain each successive rank of a host runs on.
void bind(const Value& table, std::vector<Core> cores, Platform& platform) {
  const Value* binding = table.find("binding");
  const std::string_view order =
      binding != nullptr ? binding->one_of({"core", "socket", "os"}).c_str() : "core";
  if (order == "socket") {
    std::map<int, int> taken;
    for (Core& core : cores) core.os_number = taken[core.socket]++;
  }
  if (order != "core") std::ranges::stable_sort(cores, {}, &Core::os_number);
  for (const Core& core : cores) {
    platform.slot_places.push_back({core.socket, core.domain});
    platform.node.memory_domains = std::max(platform.node.memory_domains, core.domain + 1);
  }
}

BytesPerSecond bandwidth_or_none(const Value& value) {
  return value.kind == Value::Kind::Text && value.text() == "unlimited" ? kInfinity : value.bandwidth();
}

void read_memory(const Value& table, NodeSpec& node) {
  for (const auto& [key, bandwidth] : {std::pair{"memory_bandwidth", &node.memory_bandwidth},
                                       {"core_bandwidth", &node.core_bandwidth},
                                       {"copy_bandwidth", &node.copy_bandwidth},
                                       {"reduce_bandwidth", &node.reduce_bandwidth},
                                       {"shared_buffer_bandwidth", &node.shared_buffer_bandwidth}})
    if (const Value* value = table.find(key)) *bandwidth = bandwidth_or_none(*value);
  if (const Value* cache = table.find("cache")) node.cache = cache->size();
}

void read_kernel_setting(const Value& table, NodeSpec& node) {
  if (const Value* full = table.find("kernels_on_full_node")) node.kernels_are_contended = full->flag();
  const Value* cores = table.find("kernel_cores");
  if (cores == nullptr) return;
  node.kernel_cores = static_cast<int>(cores->integer(1, kMostHosts));
  if (node.kernel_cores > std::max(node.cores, 1))
    cores->fail(format("a kernel cannot use more cores than its host has. Set hosts.cores to {} or more.",
                       node.kernel_cores));
}

NoiseSpec read_noise(const Value& table) {
  table.allow_keys({"deviation", "interruption", "interval"});
  NoiseSpec noise;
  if (const Value* deviation = table.find("deviation"); deviation != nullptr && deviation->written != "0") {
    noise.deviation = deviation->factor();
    if (noise.deviation * -kLeastNoise > 1)
      deviation->fail("some bursts would take less than no time. Write at most 0.75.");
  }
  if (table.find("interruption") == nullptr && table.find("interval") == nullptr) return noise;
  const Value& length = table.require("interruption", "interruption = \"25 us\"");
  noise.interruption = length.time(Range::NotNegative);
  noise.interval = table.require("interval", "interval = \"10 ms\"").time(Range::Positive);
  if (noise.interruption > noise.interval)
    length.fail("interruptions would take most of the time. Make them shorter than the interval.");
  return noise;
}

}  // namespace

void read_node(const Value& hosts, Platform& platform) {
  NodeSpec& node = platform.node;
  const Value* cores = hosts.find("cores");
  const Value* slots = hosts.find("slots");
  if (cores != nullptr) node.cores = static_cast<int>(cores->integer(1, kMostHosts));
  if (cores != nullptr && slots == nullptr) platform.slots_per_host = node.cores;

  NodeLayout layout;
  if (const Value* file = topology_file(hosts)) {
    layout = read_topology_file(*file);
    const auto found = static_cast<int>(layout.cores.size());
    if (slots == nullptr || (slots->inherited && !file->inherited)) platform.slots_per_host = found;
    // More slots than cores are hardware threads, whose sharing is in the costs.
    if (cores == nullptr || (cores->inherited && !file->inherited))
      node.cores = std::max(found, platform.slots_per_host);
  } else {
    layout = layout_by_numbers(hosts, platform.slots_per_host, node.cores);
  }
  if (const Value* domains = hosts.find("memory_domains")) divide_memory(*domains, layout.cores);
  bind(hosts, std::move(layout.cores), platform);

  node.cache =
      layout.cache != 0 ? layout.cache : kUsualCacheOfCore * std::max(node.cores, platform.slots_per_host);
  read_memory(hosts, node);
  read_kernel_setting(hosts, node);
  if (const Value* noise = hosts.find("noise")) node.noise = read_noise(*noise);
  if (const Value* boost = hosts.find("boost")) node.boost = boost->factor();
  // How far a host is from full must then be known.
  if (node.boost != 1 && node.cores == 0) node.cores = platform.slots_per_host;
}

}  // namespace emu
