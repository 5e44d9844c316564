#include "libemu/platform/placement.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/hostfile.h"
#include "libemu/platform/schema.h"

namespace emu {
namespace {

std::vector<HostfileLine> lines_of(const Platform& platform, const Placement& placement) {
  std::vector<HostfileLine> lines = read_hostfile(placement.hostfile, platform);
  for (HostfileLine& line : lines) line.slots = placement.ranks_per_host.value_or(line.slots);
  return lines;
}

std::unordered_map<HostId, std::int64_t> slots_in(std::span<const HostfileLine> lines,
                                                  const Platform& platform) {
  std::unordered_map<HostId, std::int64_t> slots_by_host(lines.size());
  std::unordered_map<HostId, std::int64_t> ceilings;
  for (const HostfileLine& line : lines) {
    slots_by_host[line.host] += line.slots;
    if (line.most_slots != 0) ceilings[line.host] += line.most_slots;
  }
  for (auto& [host, slots] : slots_by_host) {
    std::int64_t room = platform.group_of(host).slots;
    if (const auto ceiling = ceilings.find(host); ceiling != ceilings.end())
      room = std::min(room, ceiling->second);
    slots = std::max(slots, room);
  }
  return slots_by_host;
}

// As in mpiexec, each line takes its count of ranks in turn, and the list starts over if some are left.
std::vector<HostId> follow_hostfile(const Platform& platform, int ranks, const Placement& placement) {
  const std::vector<HostfileLine> lines = lines_of(platform, placement);
  std::unordered_map<HostId, std::int64_t> free_slots = slots_in(lines, platform);
  std::vector<HostId> hosts;
  for (std::size_t turn = 0; std::ssize(hosts) < ranks; ++turn) {
    const auto [host, slots, most_slots] = lines[turn % lines.size()];
    const std::int64_t taken = std::min<std::int64_t>(slots, ranks - std::ssize(hosts));
    if ((free_slots[host] -= taken) < 0)
      throw InputError(
          format("cannot place {} ranks: {} has no slot left after {} of them. Add hosts to {}, or give them "
                 "more slots there or with -ppn.",
                 ranks, platform.host_name(host), hosts.size(), placement.hostfile));
    hosts.insert(hosts.end(), taken, host);
  }
  return hosts;
}

[[noreturn]] void refuse_ranks(const Platform& platform, int ranks, std::size_t slots) {
  if (!platform.host_groups.empty())
    throw InputError(format(
        "cannot place {} ranks: the {} hosts of the platform {} have {} slots in all. Use "
        "-np {} or fewer, or a platform with more hosts or slots. --ranks-per-core lets ranks share cores.",
        ranks, platform.hosts, platform.name, slots, slots));
  throw InputError(format(
      "cannot place {} ranks: the platform {} has {} slots ({} hosts of {}). Use -np {} or fewer, or a "
      "platform with at least {} such hosts. --ranks-per-core lets ranks share cores.",
      ranks, platform.name, slots, platform.hosts, platform.slots_per_host, slots,
      (ranks - 1) / platform.slots_per_host + 1));
}

// A job that would not fit the machine at the usual spacing is packed closer.
HostId spacing_for(const Platform& platform, int ranks) {
  int slots = platform.slots_per_host;
  for (const HostGroup& group : platform.host_groups)
    if (group.slots != 0) slots = std::min(slots, group.slots);
  const HostId needed = (std::max(ranks, 1) - 1) / slots + 1;
  return std::clamp<HostId>(platform.hosts / needed, 1, platform.host_spacing);
}

void choose_transport(NetworkSpec& network, std::span<const HostId> hosts) {
  const ConnectionSpec& connection = network.connection;
  if (connection.most_hosts == 0) return;
  const auto used = std::ssize(std::unordered_set(hosts.begin(), hosts.end()));
  if (used < connection.least_hosts || used > connection.most_hosts) return;
  for (MessageSegment& segment : network.remote.segments) {
    segment.send.fixed += connection.send;
    segment.isend.fixed += connection.send;
    segment.delay += connection.delay;
  }
}

std::vector<HostId> fill_in_order(const Platform& platform, int ranks) {
  std::vector<HostId> hosts;
  hosts.reserve(ranks);
  const HostId spacing = spacing_for(platform, ranks);
  for (HostId host = 0; std::ssize(hosts) < ranks; host += spacing) {
    if (host != 0 && host == platform.hosts) refuse_ranks(platform, ranks, hosts.size());
    hosts.insert(hosts.end(), std::min<std::size_t>(platform.group_of(host).slots, ranks - hosts.size()),
                 host);
  }
  return hosts;
}

}  // namespace

std::vector<HostId> place_ranks(Platform& platform, int ranks, const Placement& placement,
                                std::span<const NamedHosts> apart) {
  const auto slots_on = [&](std::int64_t cores) {
    return placement.ranks_per_host.value_or(
        std::min<std::int64_t>(cores * placement.ranks_per_core, kMostHosts));
  };
  platform.ranks_per_core = placement.ranks_per_core;
  platform.slots_per_host = slots_on(platform.slots_per_host);
  for (HostGroup& group : platform.host_groups) group.slots = slots_on(group.slots);
  for (const NamedHosts& named : apart) ranks -= named.ranks;
  std::vector<HostId> hosts = placement.hostfile.empty() ? fill_in_order(platform, ranks)
                                                         : follow_hostfile(platform, ranks, placement);
  for (const NamedHosts& named : apart) {
    const std::vector<HostId> own =
        follow_hostfile(platform, named.ranks, {placement.ranks_per_host, named.hostfile});
    hosts.insert(hosts.begin() + named.first_rank, own.begin(), own.end());
  }
  if (platform.hosts == 0) platform.hosts = std::ranges::max(hosts) + 1;
  choose_transport(platform.network, hosts);
  return hosts;
}

std::vector<HostfileLine> listed_hosts(const Platform& platform, const Placement& placement) {
  if (placement.hostfile.empty()) return {};
  const std::vector<HostfileLine> lines = lines_of(platform, placement);
  std::unordered_map<HostId, std::int64_t> slots = slots_in(lines, platform);
  std::vector<HostfileLine> hosts;
  for (const HostfileLine& line : lines)
    if (const auto entry = slots.extract(line.host))
      hosts.push_back({line.host, static_cast<int>(std::min<std::int64_t>(entry.mapped(), kMostHosts))});
  return hosts;
}

}  // namespace emu
