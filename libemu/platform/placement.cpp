#include "libemu/platform/placement.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>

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

Entry read_entry(const std::string& word, const std::string& place, const Platform& platform) {
  const std::size_t colon = word.find(':');
  const std::string name = word.substr(0, colon);
  const int hosts = platform.hosts != 0 ? platform.hosts : kMostHosts;
  const HostId host = name.starts_with(platform.host_prefix)
                          ? number_in(name.substr(platform.host_prefix.size()), hosts)
                          : -1;
  if (host < 0)
    throw InputError(format("{}: the platform {} has no host \"{}\". Write a name from {} to {}.", place,
                            platform.name, name, platform.host_name(0), platform.host_name(hosts - 1)));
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
  std::vector<Entry> entries;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string place = format("{}:{}", path, ++number);
    std::istringstream words(line.substr(0, line.find('#')));
    std::string word;
    if (words >> word) entries.push_back(read_entry(word, place, platform));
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
  for (auto& [host, slots] : free_slots) slots = std::max<std::int64_t>(slots, platform.slots_per_host);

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

std::vector<HostId> fill_in_order(const Platform& platform, int ranks) {
  const std::int64_t slots = std::int64_t{platform.hosts} * platform.slots_per_host;
  if (platform.hosts != 0 && ranks > slots)
    throw InputError(format(
        "cannot place {} ranks: the platform {} has {} slots ({} hosts of {}). Use -np {} or fewer, or a "
        "platform with at least {} such hosts.",
        ranks, platform.name, slots, platform.hosts, platform.slots_per_host, slots,
        (ranks - 1) / platform.slots_per_host + 1));
  std::vector<HostId> hosts(ranks);
  for (int rank = 0; rank < ranks; ++rank) hosts[rank] = rank / platform.slots_per_host;
  return hosts;
}

}  // namespace

std::vector<HostId> place_ranks(Platform& platform, int ranks, const Placement& placement) {
  platform.slots_per_host = placement.ranks_per_host.value_or(platform.slots_per_host);
  std::vector<HostId> hosts = placement.hostfile.empty() ? fill_in_order(platform, ranks)
                                                         : follow_hostfile(platform, ranks, placement);
  if (platform.hosts == 0) platform.hosts = std::ranges::max(hosts) + 1;
  return hosts;
}

}  // namespace emu
