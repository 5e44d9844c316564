#include "libemu/platform/placement.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/hostfile.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/switches.h"

namespace emu {
namespace {

std::vector<HostfileLine> lines_of(const Platform& platform, const Placement& placement) {
  std::vector<HostfileLine> lines = read_hostfile(placement.hostfile, platform);
  const Launcher launcher = placement.distribution.launcher;
  // Open MPI gives a host all its cores if a file names it once, without a count. Slurm always does.
  const bool counts_cores = launcher == Launcher::Slurm ||
                            (launcher == Launcher::OpenMpi && !placement.hostfile.starts_with(kHostListMark));
  std::unordered_map<HostId, int> mentions;
  if (counts_cores)
    for (const HostfileLine& line : lines) ++mentions[line.host];
  for (HostfileLine& line : lines) {
    if (counts_cores && !line.is_counted && (launcher == Launcher::Slurm || mentions[line.host] == 1))
      line.slots = platform.group_of(line.host).slots;
    line.slots = placement.ranks_per_host.value_or(line.slots);
  }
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

[[noreturn]] void refuse_full_host(const Platform& platform, int ranks, HostId host, std::size_t placed,
                                   const Placement& placement) {
  throw InputError(
      format("cannot place {} ranks: {} has no slot left after {} of them. Add hosts to {}, or give them "
             "more slots there or with -ppn.",
             ranks, platform.host_name(host), placed, placement.hostfile));
}

// What each host may take when the list starts over. A real host's name comes from a line that the real
// launcher would run, and that sets no bound.
std::unordered_map<HostId, std::int64_t> most_ranks_in(std::span<const HostfileLine> lines,
                                                       const Platform& platform) {
  std::unordered_map<HostId, std::int64_t> most = slots_in(lines, platform);
  std::unordered_map<HostId, std::int64_t> ceilings;
  for (const HostfileLine& line : lines)
    if (platform.given_names.contains(line.host)) ceilings[line.host] += line.most_slots;
  for (const auto& [host, ceiling] : ceilings)
    most[host] = ceiling == 0 ? kMostHosts : std::max(most[host], ceiling);
  return most;
}

int as_rank_count(std::int64_t slots) {
  if (slots > kMostHosts)
    throw InputError(format("the hosts take {} ranks. Write -np {} or fewer.", slots, kMostHosts));
  return static_cast<int>(slots);
}

int add_slots(std::span<const HostfileLine> lines) {
  std::int64_t slots = 0;
  for (const HostfileLine& line : lines) slots += line.slots;
  return as_rank_count(slots);
}

// As in Hydra, each line takes its count of ranks in turn, and the list starts over if some are left.
// `unlimited` is the platform with its slots as they are without -ppn.
std::vector<HostId> follow_hostfile(const Platform& unlimited, int ranks, const Placement& placement) {
  std::vector<HostfileLine> lines = lines_of(unlimited, placement);
  std::unordered_map<HostId, std::int64_t> free_slots = most_ranks_in(lines, unlimited);
  // Consecutive lines of one host are one entry, and -ppn counts for that.
  const auto same_host = [](const HostfileLine& a, const HostfileLine& b) { return a.host == b.host; };
  if (placement.ranks_per_host) lines.erase(std::unique(lines.begin(), lines.end(), same_host), lines.end());
  if (ranks == 0) ranks = add_slots(lines);
  std::vector<HostId> hosts;
  for (std::size_t turn = 0; std::ssize(hosts) < ranks; ++turn) {
    const HostfileLine& line = lines[turn % lines.size()];
    const std::int64_t taken = std::min<std::int64_t>(line.slots, ranks - std::ssize(hosts));
    if ((free_slots[line.host] -= taken) < 0)
      refuse_full_host(unlimited, ranks, line.host, hosts.size(), placement);
    hosts.insert(hosts.end(), taken, line.host);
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
HostId spacing_of(const Platform& platform, HostId needed) {
  return std::clamp<HostId>(platform.hosts / needed, 1, platform.host_spacing);
}

HostId spacing_for(const Platform& platform, int ranks) {
  int slots = platform.slots_per_host;
  for (const HostGroup& group : platform.host_groups)
    if (group.slots != 0) slots = std::min(slots, group.slots);
  return spacing_of(platform, (std::max(ranks, 1) - 1) / slots + 1);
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

// Slurm takes hosts in the order of their names, and counts the number at the end as a number.
void sort_as_slurm(std::vector<HostfileLine>& hosts, const Platform& platform) {
  std::ranges::sort(hosts, {}, [&](const HostfileLine& line) {
    const std::string name = platform.host_name(line.host);
    return std::tuple(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size(), name);
  });
}

// Each host once, where it is first named.
std::vector<HostfileLine> gather_lines(const Platform& platform, const Placement& placement) {
  const bool is_slurm = placement.distribution.launcher == Launcher::Slurm;
  std::vector<HostfileLine> hosts;
  std::unordered_map<HostId, std::size_t> positions;
  for (const HostfileLine& line : lines_of(platform, placement)) {
    const auto [position, is_new] = positions.try_emplace(line.host, hosts.size());
    if (is_new)
      hosts.push_back(line);
    else if (!placement.ranks_per_host && !is_slurm)
      hosts[position->second].slots = as_rank_count(std::int64_t{hosts[position->second].slots} + line.slots);
  }
  if (is_slurm) sort_as_slurm(hosts, platform);
  return hosts;
}

// The hosts that a batch system would give the job, with their slots.
std::vector<HostfileLine> allocate_hosts(const Platform& platform, int ranks, const Placement& placement) {
  const int count = placement.distribution.hosts;
  std::vector<HostfileLine> hosts;
  if (!placement.hostfile.empty()) {
    hosts = gather_lines(platform, placement);
    if (count > std::ssize(hosts))
      throw InputError(format("the job asks for {} hosts, and {} names {}. Name them all, or none.", count,
                              placement.hostfile, hosts.size()));
    if (count > 0) hosts.resize(count);
  } else if (count > 0) {
    if (platform.hosts != 0 && count > platform.hosts)
      throw InputError(
          format("the job asks for {} hosts, and the platform {} has {}. Ask for fewer, or use a larger one.",
                 count, platform.name, platform.hosts));
    const HostId spacing = spacing_of(platform, count);
    for (HostId host = 0; std::ssize(hosts) < count; host += spacing)
      hosts.push_back({host, platform.group_of(host).slots});
  } else {
    for (const HostId host : fill_in_order(platform, ranks))
      if (hosts.empty() || hosts.back().host != host) hosts.push_back({host, platform.group_of(host).slots});
  }
  return hosts;
}

// The hosts take `step` ranks in turn while they have slots. Returns positions in `hosts`.
std::vector<int> deal_ranks(std::vector<HostfileLine> hosts, int ranks, int step) {
  std::vector<int> open(hosts.size()), dealt;
  std::iota(open.begin(), open.end(), 0);
  while (std::ssize(dealt) < ranks && !open.empty()) {
    for (const int position : open) {
      const int taken = std::min({step, hosts[position].slots, ranks - static_cast<int>(dealt.size())});
      hosts[position].slots -= taken;
      dealt.insert(dealt.end(), taken, position);
    }
    std::erase_if(open, [&](int position) { return hosts[position].slots == 0; });
  }
  return dealt;
}

// Open MPI, where it may oversubscribe, divides the ranks that are left over evenly.
void add_slots_for(int ranks, std::vector<HostfileLine>& hosts, const Platform& platform,
                   const Placement& placement) {
  std::int64_t slots = 0;
  for (const HostfileLine& host : hosts) slots += host.slots;
  if (slots >= ranks) return;
  if (placement.hostfile.empty() || placement.ranks_per_host ||
      placement.distribution.launcher == Launcher::Slurm)
    throw InputError(
        format("cannot place {} ranks: the job's {} hosts take {}. Give it more hosts, or more ranks "
               "on each with -ppn.",
               ranks, hosts.size(), slots));
  const std::unordered_map<HostId, std::int64_t> most =
      most_ranks_in(lines_of(platform, placement), platform);
  for (std::size_t turn = 0; slots < ranks; ++turn, ++slots) {
    HostfileLine& host = hosts[turn % hosts.size()];
    if (++host.slots > most.at(host.host)) refuse_full_host(platform, ranks, host.host, slots, placement);
  }
}

// As in Open MPI and Slurm: first how many ranks each host gets, and then which.
std::vector<HostId> distribute(const Platform& platform, int ranks, const Placement& placement) {
  const Distribution& distribution = placement.distribution;
  std::vector<HostfileLine> hosts = allocate_hosts(platform, ranks, placement);
  const bool one_on_each = distribution.launcher == Launcher::Slurm && !placement.ranks_per_host;
  if (ranks == 0) ranks = one_on_each ? static_cast<int>(hosts.size()) : add_slots(hosts);
  add_slots_for(ranks, hosts, platform, placement);
  const int turn = distribution.ranks_a_turn;
  const std::vector<int> shares = deal_ranks(hosts, ranks, distribution.is_even ? std::max(turn, 1) : ranks);
  for (HostfileLine& host : hosts) host.slots = 0;
  for (const int position : shares) ++hosts[position].slots;
  std::vector<HostId> host_of_rank;
  for (const int position : deal_ranks(hosts, ranks, turn > 0 ? turn : ranks))
    host_of_rank.push_back(hosts[position].host);
  return host_of_rank;
}

// With the count for each host that one for each of its parts comes to.
Placement counted_by_host(Placement placement, const Platform& platform) {
  const Binding& binding = placement.binding;
  if (binding.ranks_per_part == 0) return placement;
  const int most =
      as_rank_count(std::int64_t{binding.ranks_per_part} * count_parts(platform, *binding.mapped_to));
  if (placement.ranks_per_host > most)
    throw InputError(
        format("{} ranks do not fit a host whose sockets take {} in all. Change one count or the other.",
               *placement.ranks_per_host, most));
  placement.ranks_per_host = placement.ranks_per_host.value_or(most);
  return placement;
}

void set_slots(Platform& platform, const std::function<int(int slots, int cores)>& slots_for) {
  for (HostGroup& group : platform.host_groups)
    if (group.slots != 0) group.slots = slots_for(group.slots, platform.group_of(group.first).cores);
  platform.slots_per_host = slots_for(platform.slots_per_host, platform.node.cores);
}

void check_reserved_cores(const Platform& platform, std::span<const HostId> hosts, int cores_per_rank) {
  std::unordered_map<HostId, std::int64_t> ranks_on;
  for (const HostId host : hosts) {
    const std::int64_t running = ranks_on[host]++ / platform.ranks_per_core + 1;
    if (const int cores = platform.group_of(host).cores; cores > 0 && running * cores_per_rank > cores)
      throw InputError(
          format("{} has {} cores, too few for {} rank{} of {} cores each. Put fewer ranks on a host, "
                 "give each fewer cores, or raise hosts.cores.",
                 platform.host_name(host), cores, running, running == 1 ? "" : "s", cores_per_rank));
  }
}

void check_speeds(const Platform& platform, std::span<const HostId> hosts) {
  if (std::ranges::all_of(platform.host_groups, &HostGroup::can_compute)) return;
  for (std::size_t rank = 0; rank < hosts.size(); ++rank)
    if (!platform.group_of(hosts[rank]).can_compute)
      throw InputError(
          format("rank {} would run on {}, whose speed is 0, so it could never compute. Give that "
                 "host a speed in the platform, or name other hosts with --hostfile.",
                 rank, platform.host_name(hosts[rank])));
}

void note_assumptions(Platform& platform, const Placement& placement, std::span<const HostId> hosts) {
  const Distribution& distribution = placement.distribution;
  if (placement.hostfile.empty() && distribution.hosts == 0 && !placement.ranks_per_host &&
      distribution.is_even && platform.slots_per_host > 1)
    platform.notices.push_back(format(
        "the line does not say how many hosts the job has, so its ranks are dealt to the {} that they fill. "
        "Give --nodes N or a hostfile.",
        std::unordered_set(hosts.begin(), hosts.end()).size()));
  const Binding& binding = placement.binding;
  if (binding.ranks_per_part > 0 && platform.slot_places.empty() &&
      (binding.mapped_to == HostPart::Socket || binding.mapped_to == HostPart::Domain))
    platform.notices.push_back(
        format("the platform {} does not describe its sockets, so a host counts as one. "
               "Set hosts.sockets.",
               platform.name));
}

}  // namespace

std::vector<HostId> place_ranks(Platform& platform, int ranks, const Placement& asked,
                                std::span<const NamedHosts> apart) {
  const Placement placement = counted_by_host(asked, platform);
  const Binding& binding = placement.binding;
  std::vector<std::string> hostfiles;
  if (!placement.hostfile.empty()) hostfiles.push_back(placement.hostfile);
  for (const NamedHosts& named : apart) hostfiles.push_back(named.hostfile);
  if (!hostfiles.empty()) adopt_host_names(hostfiles, platform);

  platform.ranks_per_core = placement.ranks_per_core;
  apply_binding(platform, binding);
  set_slots(platform, [&](int slots, int cores) {
    if (binding.reserves_cores)
      slots = std::clamp((cores > 0 ? cores : slots) / binding.cores_per_rank, 1, slots);
    return static_cast<int>(
        std::min<std::int64_t>(std::int64_t{slots} * placement.ranks_per_core, kMostHosts));
  });
  const Platform unlimited = platform;
  if (placement.ranks_per_host) set_slots(platform, [&](int, int) { return *placement.ranks_per_host; });

  const auto place = [&](int count, const Placement& how) {
    const Distribution& distribution = how.distribution;
    const bool is_plain = distribution.hosts == 0 && !distribution.is_even && distribution.ranks_a_turn == 0;
    if (is_plain && how.hostfile.empty()) return fill_in_order(platform, count);
    if (is_plain && distribution.launcher == Launcher::Hydra) return follow_hostfile(unlimited, count, how);
    return distribute(platform, count, how);
  };
  for (const NamedHosts& named : apart) ranks -= named.ranks;
  std::vector<HostId> hosts = place(ranks, placement);
  for (const NamedHosts& named : apart) {
    Placement own = placement;
    own.hostfile = named.hostfile;
    own.distribution.hosts = 0;
    const std::vector<HostId> own_hosts = place(named.ranks, own);
    hosts.insert(hosts.begin() + named.first_rank, own_hosts.begin(), own_hosts.end());
  }
  if (binding.reserves_cores && binding.cores_per_rank > 1)
    check_reserved_cores(platform, hosts, binding.cores_per_rank);
  check_speeds(platform, hosts);
  check_one_fabric(platform, hosts);
  note_assumptions(platform, placement, hosts);
  if (platform.hosts == 0) platform.hosts = std::ranges::max(hosts) + 1;
  choose_transport(platform.network, hosts);
  return hosts;
}

std::vector<HostfileLine> listed_hosts(const Platform& platform, const Placement& placement) {
  if (placement.hostfile.empty()) return {};
  Placement counted = placement;
  if (placement.binding.ranks_per_part > 0) counted.ranks_per_host = platform.slots_per_host;
  const std::vector<HostfileLine> lines = lines_of(platform, counted);
  std::unordered_map<HostId, std::int64_t> slots = slots_in(lines, platform);
  std::vector<HostfileLine> hosts;
  for (const HostfileLine& line : lines)
    if (const auto entry = slots.extract(line.host))
      hosts.push_back({line.host, static_cast<int>(std::min<std::int64_t>(entry.mapped(), kMostHosts))});
  return hosts;
}

}  // namespace emu
