#include "libemu/platform/placement.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>
#include <unordered_map>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/text_file.h"

namespace emu {
namespace {

struct Entry {
  HostId host;
  int slots;
};

// Negative unless the text is a number below `bound`, as we would print it.
int number_in(const std::string& text, int bound) {
  int number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number < bound && std::to_string(number) == text ? number : -1;
}

class HostFinder {
 public:
  explicit HostFinder(const Platform& platform)
      : platform_(platform), hosts_(platform.hosts != 0 ? platform.hosts : kMostHosts) {
    for (HostId host = 0; const std::string& name : platform.host_names) listed_.emplace(name, host++);
  }

  HostId find(const std::string& name, const std::string& place) const {
    HostId host = -1;
    if (const auto found = listed_.find(name); found != listed_.end())
      host = found->second;
    else if (listed_.empty() && name.starts_with(platform_.host_prefix))
      host = number_in(name.substr(platform_.host_prefix.size()), hosts_);
    if (host < 0)
      throw InputError(format("{}: the platform {} has no host \"{}\". Write a name from {} to {}.", place,
                              platform_.name, name, platform_.host_name(0), platform_.host_name(hosts_ - 1)));
    return host;
  }

 private:
  const Platform& platform_;
  HostId hosts_;
  std::unordered_map<std::string_view, HostId> listed_;
};

Entry read_entry(const std::string& word, const std::string& place, const HostFinder& hosts) {
  const std::size_t colon = word.find(':');
  const std::string name = word.substr(0, colon);
  const HostId host = hosts.find(name, place);
  const int slots = colon == std::string::npos ? 1 : number_in(word.substr(colon + 1), kMostHosts + 1);
  if (slots < 1)
    throw InputError(format("{}: \"{}\" has no valid count. Write it as in {}:4.", place, word, name));
  return {host, slots};
}

std::vector<Entry> read_hostfile(const std::string& path, const Platform& platform) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string text = read_text_file(path, "hostfile");
  if (text.find('\0') != std::string::npos)
    throw InputError(format("{} is not UTF-8 text. Save it as such.", path));
  std::istringstream lines(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  const HostFinder hosts(platform);
  std::vector<Entry> entries;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string place = format("{}:{}", path, ++number);
    std::istringstream words(line.substr(0, line.find('#')));
    std::string word;
    if (words >> word) entries.push_back(read_entry(word, place, hosts));
    if (words >> word)
      throw InputError(
          format("{}: \"{}\" follows the host. Write one HOST or HOST:COUNT on each line.", place, word));
  }
  if (entries.empty())
    throw InputError(format("{} names no host. Write one HOST or HOST:COUNT on each line.", path));
  return entries;
}

// As in mpiexec, each line takes its count of ranks in turn, and the list starts over if some are left.
std::vector<HostId> follow_hostfile(const Platform& platform, int ranks, const Placement& placement) {
  std::vector<Entry> entries = read_hostfile(placement.hostfile, platform);
  std::map<HostId, std::int64_t> free_slots;
  for (Entry& entry : entries) {
    entry.slots = placement.ranks_per_host.value_or(entry.slots);
    free_slots[entry.host] += entry.slots;
  }
  for (auto& [host, slots] : free_slots) slots = std::max<std::int64_t>(slots, platform.group_of(host).slots);

  std::vector<HostId> hosts;
  for (std::size_t turn = 0; std::ssize(hosts) < ranks; ++turn) {
    const auto [host, slots] = entries[turn % entries.size()];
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

std::vector<HostId> fill_in_order(const Platform& platform, int ranks) {
  std::vector<HostId> hosts;
  hosts.reserve(ranks);
  for (HostId host = 0; std::ssize(hosts) < ranks; ++host) {
    if (host != 0 && host == platform.hosts) refuse_ranks(platform, ranks, hosts.size());
    hosts.insert(hosts.end(), std::min<std::size_t>(platform.group_of(host).slots, ranks - hosts.size()),
                 host);
  }
  return hosts;
}

}  // namespace

std::vector<HostId> place_ranks(Platform& platform, int ranks, const Placement& placement) {
  const auto slots_on = [&](std::int64_t cores) {
    return placement.ranks_per_host.value_or(
        std::min<std::int64_t>(cores * placement.ranks_per_core, kMostHosts));
  };
  platform.ranks_per_core = placement.ranks_per_core;
  platform.slots_per_host = slots_on(platform.slots_per_host);
  for (HostGroup& group : platform.host_groups) group.slots = slots_on(group.slots);
  std::vector<HostId> hosts = placement.hostfile.empty() ? fill_in_order(platform, ranks)
                                                         : follow_hostfile(platform, ranks, placement);
  if (platform.hosts == 0) platform.hosts = std::ranges::max(hosts) + 1;
  return hosts;
}

}  // namespace emu
