// Platforms in TOML, --set, units, hostfiles and Slurm's topology.conf.
#include <cmath>
#include <sstream>

#include "libemu/loader/load.h"
#include "libemu/platform/placement.h"
#include "libemu/platform/units.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/platforms.h"

namespace emu::fuzz {
namespace {

// A platform may name other files, and the fuzzer is to keep to its own.
bool may_leave_folder(std::string_view text) {
  for (const std::string_view start : {"\"/", "'/", "=/", " /", "\t/", "\n/", ".."})
    if (text.find(start) != std::string_view::npos) return true;
  return false;
}

void toml(std::string_view text) {
  const auto load = [](std::string_view contents) { return load_platform(saved("a.toml", contents)); };
  const auto platform = unless_refused("a.toml", [&] { return load(text); });
  if (!platform) return;
  const std::string seen = exercise(*platform);
  if (const auto other = as_windows_saves(text); other && is_small(*platform))
    EMU_ASSERT(exercise(load(*other)) == seen);
}

// One on each line.
void assignments(std::string_view text) {
  static const std::string kBase = saved(
      "base.toml",
      "format = 1\nnetwork = { bandwidth = '1 GB/s', latency = '1 us' }\nkernels.dgemm = [{ constant = 0 }]");
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) lines.emplace_back(line.c_str());
  if (const auto platform = unless_refused("", [&] { return load_platform(kBase, lines); }))
    exercise(*platform);
}

void topology_conf(std::string_view text) {
  static const std::string kSite = saved(
      "site.toml",
      "format = 1\nnetwork = { bandwidth = '1 GB/s', latency = '1 us', slurm_topology = 'topology.conf' }");
  const auto load = [](std::string_view contents) {
    saved("topology.conf", contents);
    return load_platform(kSite);
  };
  const auto platform = unless_refused("topology.conf", [&] { return load(text); });
  if (!platform) return;
  const std::string seen = exercise(*platform);
  if (const auto other = as_windows_saves(text); other && is_small(*platform))
    EMU_ASSERT(exercise(load(*other)) == seen);
}

void units(std::string_view text) {
  const auto finite = [](auto parse) { EMU_ASSERT(std::isfinite(unless_refused("", parse).value_or(0))); };
  finite([&] { return parse_time(text, text.size() % 2 ? BareNumber::InSeconds : BareNumber::Refused); });
  finite([&] { return parse_time_per_byte(text); });
  finite([&] { return parse_bandwidth(text); });
  if (const auto size = unless_refused("", [&] { return parse_size(text); }))
    EMU_ASSERT(parse_size(std::to_string(*size)) == *size);
}

void hostfile(std::string_view text) {
  constexpr int kRanks = 9;
  Platform platform{.hosts = text.size() % 3 == 0 ? 0 : 3, .slots_per_host = 4};
  if (text.size() % 3 == 1) platform.host_names = {"node-0", "node-2", "other.org"};
  const auto place = [=](const std::string& path) {
    Platform copy = platform;
    std::vector<HostId> hosts = place_ranks(copy, kRanks, {.hostfile = path});
    EMU_ASSERT(hosts.size() == kRanks);
    for (const HostId host : hosts) EMU_ASSERT(host >= 0 && host < copy.hosts);
    return hosts;
  };
  unless_refused("-hosts", [&] { return place("-hosts " + std::string(text)); });
  const auto hosts = unless_refused("machines", [&] { return place(saved("machines", text)); });
  if (const auto other = as_windows_saves(text); other && hosts)
    EMU_ASSERT(place(saved("machines", *other)) == *hosts);
}

}  // namespace
}  // namespace emu::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace emu::fuzz;
  if (size == 0) return 0;
  const std::string_view text(data + 1, size - 1);
  if (*data == 't' && !may_leave_folder(text)) toml(text);
  if (*data == 's' && !may_leave_folder(text)) assignments(text);
  if (*data == 'c') topology_conf(text);
  if (*data == 'u') units(text);
  if (*data == 'h') hostfile(text);
  return 0;
}
