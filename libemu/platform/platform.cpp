#include "libemu/platform/platform.h"

#include <algorithm>

namespace emu {

std::string Platform::host_name(HostId host) const {
  if (const auto given = given_names.find(host); given != given_names.end()) return given->second;
  return host_names.empty() ? host_prefix + std::to_string(host) : host_names[host];
}

HostGroup Platform::group_of(HostId host) const {
  const auto after = std::ranges::upper_bound(host_groups, host, {}, &HostGroup::first);
  const bool listed = after != host_groups.begin() && host < after[-1].first + after[-1].count;
  HostGroup group = listed ? after[-1] : HostGroup{.first = host, .count = 1};
  if (group.slots == 0) group.slots = slots_per_host;
  if (group.cores == 0 || node.cores == 0) group.cores = node.cores;
  if (group.relative_speed == 0) group.relative_speed = relative_speed;
  return group;
}

int Platform::cores_for(HostId host, int ranks) const {
  const int wanted = (ranks + ranks_per_core - 1) / ranks_per_core;
  return node.cores == 0 ? wanted : std::min(wanted, group_of(host).cores);
}

}  // namespace emu
