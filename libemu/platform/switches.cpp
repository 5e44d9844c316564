#include "libemu/platform/switches.h"

#include <algorithm>
#include <map>

#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

std::vector<int> roots_above(const SwitchesSpec& spec, int attachment) {
  std::vector<char> is_above(spec.names.size());
  for (const int leaf : spec.attachments[attachment]) is_above[leaf] = 1;
  std::vector<int> roots;
  for (int at = 0; at < std::ssize(is_above); ++at) {
    if (is_above[at] == 0) continue;
    for (const int parent : spec.above_switch[at]) is_above[parent] = 1;
    if (spec.above_switch[at].empty()) roots.push_back(at);
  }
  return roots;
}

}  // namespace

void check_one_fabric(const Platform& platform, std::span<const HostId> hosts) {
  const auto* switches = std::get_if<std::shared_ptr<const SwitchesSpec>>(&platform.network.topology);
  if (switches == nullptr) return;
  const SwitchesSpec& spec = **switches;
  std::map<int, HostId> host_by_attachment;
  for (const HostId host : hosts) host_by_attachment.try_emplace(spec.attachment_of_host[host], host);
  std::map<std::vector<int>, HostId> host_by_roots;
  for (const auto& [attachment, host] : host_by_attachment) {
    const std::vector<int> roots = roots_above(spec, attachment);
    if (!host_by_roots.try_emplace(roots, host).second) continue;
    for (const auto& [others, other] : host_by_roots) {
      if (std::ranges::find_first_of(roots, others) != roots.end()) continue;
      throw InputError(format(
          "the job has ranks on {} (under the switch {}) and on {} (under {}), and no switch is above both. "
          "Use fewer hosts, name those of one fabric with --hostfile, or add a switch that joins the two.",
          platform.host_name(other), spec.names[others.front()], platform.host_name(host),
          spec.names[roots.front()]));
    }
  }
}

}  // namespace emu
