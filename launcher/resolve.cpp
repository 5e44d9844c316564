#include "launcher/resolve.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "launcher/shipped_profiles.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/loader/load.h"
#include "libemu/platform/hostfile.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/text_file.h"

namespace emu {
namespace {

mpi::Rules choose_collectives(const std::vector<std::string>& choices, CollectiveSpec& spec) {
  try {
    for (const std::string& choice : choices) mpi::apply_choice(spec, choice);
  } catch (const InputError& error) {
    throw InputError(format("--coll: {}", error.what()));
  }
  return mpi::load_rules(spec);
}

// Only the shim can check its rules, against the loaded program.
std::string profile_text(const std::string& profile) {
  std::string names;
  for (const ShippedPlatform& shipped : shipped_profiles()) {
    if (shipped.name == profile) return std::string(shipped.text);
    names += format(", {}", shipped.name);
  }
  if (is_profile_name(profile)) return "";
  if (!std::filesystem::exists(profile))
    throw InputError(
        format("there is no profile named '{}', and no such file.\nUse --profile auto, none, hpl{}, or "
               "the path of a TOML file.",
               profile, names));
  return read_text_file(profile, "profile");
}

// Hosts that stand empty cost little, but not nothing.
constexpr int kUsualRoomForSpawning = 256;

std::int64_t count_slots(const Platform& platform, const Settings& settings) {
  std::int64_t slots = 0;
  for (const HostfileLine& line : settings.listed_hosts) slots += line.slots;
  for (HostId host = 0; settings.listed_hosts.empty() && host < platform.hosts; ++host)
    if (const HostGroup group = platform.group_of(host); group.can_compute) slots += group.slots;
  return slots;
}

// Also settles where ranks may be spawned.
std::vector<HostId> place_job(Platform& platform, Settings& settings) {
  std::vector<NamedHosts> apart;
  int first_rank = 0;
  for (const Application& application : settings.applications) {
    if (!application.hosts.empty()) apart.push_back({first_rank, application.ranks, application.hosts});
    first_rank += application.ranks;
  }
  const bool is_open = platform.hosts == 0;
  std::vector<HostId> hosts = place_ranks(platform, settings.ranks, settings.placement, apart);
  settings.ranks = static_cast<int>(hosts.size());
  const HostId used = std::exchange(platform.hosts, is_open ? 0 : platform.hosts);
  settings.listed_hosts = listed_hosts(platform, settings.placement);
  if (is_open) {
    const int room = std::max(kUsualRoomForSpawning, settings.universe_size.value_or(0) - settings.ranks);
    const int cores = std::max(1, std::min(platform.slots_per_host / platform.ranks_per_core,
                                           platform.node.cores > 0 ? platform.node.cores : INT32_MAX));
    platform.hosts = std::min<HostId>(used + (room + cores - 1) / cores, kMostHosts);
    for (const HostfileLine& line : settings.listed_hosts)
      platform.hosts = std::max(platform.hosts, line.host + 1);
  }
  if (settings.universe_size == 0)
    settings.universe_size = std::min<std::int64_t>(count_slots(platform, settings), kMostHosts);
  if (settings.universe_size.value_or(settings.ranks) < settings.ranks)
    throw InputError(format("-usize: {} is less than the {} ranks that start. Write at least that.",
                            *settings.universe_size, settings.ranks));
  return hosts;
}

void check_traced_ranks(const Settings& settings) {
  for (const RankRange& range : settings.trace_ranks)
    if (range.first >= settings.ranks)
      throw InputError(format("--trace-ranks: there is no rank {}. Name ranks from 0 to {}.", range.first,
                              settings.ranks - 1));
}

// The program may change folder before the outputs are written, and they name the inputs.
void make_paths_absolute(Settings& settings) {
  using std::filesystem::absolute;
  if (!is_shipped_platform(settings.platform)) settings.platform = absolute(settings.platform);
  if (!is_profile_name(settings.profile)) settings.profile = absolute(settings.profile);
  std::string& hostfile = settings.placement.hostfile;
  if (!hostfile.empty() && !hostfile.starts_with(kHostListMark)) hostfile = absolute(hostfile);
  for (std::string& choice : settings.collectives) {
    const std::string source = choice.substr(choice.find('=') + 1);
    if (choice.starts_with("rules=") && !source.empty() && !mpi::is_shipped_rules(source))
      choice = "rules=" + absolute(source).string();
  }
  for (std::string* path :
       {&settings.summary, &settings.save_kernels, &settings.advise, &settings.trace, &settings.record})
    if (!path->empty()) *path = absolute(*path);
}

}  // namespace

RunSpec resolve(Settings settings) {
  auto [platform, assigned, unit_flop_rate] =
      resolve_platform(settings.platform, settings.assignments, settings.network);
  RunSpec spec{
      .platform = std::move(platform), .assigned = std::move(assigned), .unit_flop_rate = unit_flop_rate};
  spec.platform.seed = settings.seed;
  spec.platform.network.batching = settings.batch_sharing;
  spec.host_of_rank = place_job(spec.platform, settings);
  check_traced_ranks(settings);
  spec.rules = choose_collectives(settings.collectives, spec.platform.collectives);
  spec.profile_text = profile_text(settings.profile);
  make_paths_absolute(settings);
  spec.settings = std::move(settings);
  return spec;
}

}  // namespace emu
