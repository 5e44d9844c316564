#include "launcher/summary.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "launcher/json.h"
#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"

namespace emu {
namespace {

constexpr int kSummaryFormat = 1;

// From here, three significant digits would round up to 1000.
constexpr double kNextUnit = 999.5;

Json error_to_json(const KnownError& error, const RunExtent& run) {
  const auto ends = [](CheckedRange range) { return Json::array({range.least, range.most}); };
  Json json;
  json["workload"] = error.workload;
  json["runs"] = error.runs;
  json["median"] = error.median;
  json["ninetieth"] = error.ninetieth;
  json["ranks"] = ends(error.ranks);
  json["ranks_per_host"] = ends(error.ranks_per_host);
  json["message_bytes"] = ends(error.message_bytes);
  json["run_lies_outside"] = ranges_left(error, run);
  return json;
}

// A key must be Unicode.
std::string as_key(const std::string& name) {
  if (bytes_to_json(name).is_string()) return name;
  std::string key;
  for (const unsigned char byte : name)
    key += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : format("\\x{:02x}", int{byte});
  return key;
}

Json region_to_json(const RegionTime& region) {
  Json json;
  json["seconds"] = region.longest;
  json["mean_seconds"] = region.sum / region.ranks;
  json["entries"] = region.entries;
  json["ranks"] = region.ranks;
  return json;
}

}  // namespace

std::string describe_duration(Seconds duration) {
  if (duration == 0) return "0 s";
  if (duration * 1e9 < kNextUnit) return format("{:.3g} ns", duration * 1e9);
  if (duration * 1e6 < kNextUnit) return format("{:.3g} us", duration * 1e6);
  if (duration * 1e3 < kNextUnit) return format("{:.3g} ms", duration * 1e3);
  if (duration < kNextUnit) return format("{:.3g} s", duration);
  const long long seconds = std::llround(duration);
  if (seconds < 3600) return format("{} min {:02} s", seconds / 60, seconds % 60);
  const long long minutes = std::llround(duration / 60);
  return format("{} h {:02} min", minutes / 60, minutes % 60);
}

std::string describe_size(Bytes size) {
  auto amount = static_cast<double>(size);
  for (const char* unit : {"B", "kB", "MB", "GB", "TB", "PB"}) {
    if (amount < kNextUnit) return format("{:.3g} {}", amount, unit);
    amount /= 1000;
  }
  return format("{:.3g} EB", amount);
}

std::string closing_line(const Results& results) {
  return format("{} after {}{:.6g} s of simulated time; host time {} ({} of CPU), memory {}", results.outcome,
                results.is_lower_bound ? "at least " : "", results.simulated_seconds,
                describe_duration(results.wall_seconds), describe_duration(results.cpu_seconds),
                describe_size(results.peak_memory_bytes));
}

std::string mark_summary_unfinished(const std::string& path) {
  constexpr std::uintmax_t kLongestSummary = 64 << 20;
  if (std::error_code missing; std::filesystem::file_size(path, missing) > kLongestSummary) return {};
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  const Json earlier = Json::parse(text.str(), nullptr, false);
  if (!earlier.contains("emurun_version") || !earlier.contains("outcome")) return {};
  Json json;
  json["format"] = kSummaryFormat;
  json["emurun_version"] = EMURUN_VERSION;
  json["outcome"] = "unfinished";
  write_whole_file(path, json.dump(2) + "\n");
  return text.str();
}

void restore_summary(const std::string& path, const std::string& earlier) {
  if (!earlier.empty()) std::ofstream(path, std::ios::binary) << earlier;
}

void write_summary(const Results& results, const Settings& settings, const Platform& platform) {
  Json json;
  json["format"] = kSummaryFormat;
  json["emurun_version"] = EMURUN_VERSION;
  json["outcome"] = results.outcome;
  json["exit_status"] = results.exit_status;
  json["simulated_seconds"] = results.simulated_seconds;
  if (results.is_lower_bound) json["is_lower_bound"] = true;
  if (results.energy_joules) {
    json["energy_joules"] = *results.energy_joules;
    json["energy"] = Json::parse(results.energy);
  }
  if (settings.stop_after_steps) json["step_starts"] = results.step_starts;
  for (const auto& [name, region] : results.regions) json["regions"][as_key(name)] = region_to_json(region);
  json["ranks"] = settings.ranks;
  if (results.spawned_ranks > 0) json["spawned_ranks"] = results.spawned_ranks;
  json["hosts"] = results.hosts;
  json["messages"] = results.messages;
  json["bytes"] = results.bytes;
  json["largest_message_bytes"] = results.extent.largest_message;
  // As text, since many readers of JSON round large integers.
  json["message_digest"] = format("{:016x}", results.message_digest);
  json["collectives"] = results.collectives;
  json["batched_messages"] = results.batched_messages;
  if (settings.network == NetworkModel::Packet)
    json["packets"] = {
        {"hops", results.packet_hops}, {"dropped", results.dropped_packets}, {"timeouts", results.timeouts}};
  json["events"] = results.events;
  json["switches"] = results.switches;
  json["cpu_seconds"] = results.cpu_seconds;
  json["wall_seconds"] = results.wall_seconds;
  json["peak_memory_bytes"] = results.peak_memory_bytes;
  json["results_are_real"] = results.results_are_real;
  if (settings.analyse && !results.analysis.empty()) json["analysis"] = Json::parse(results.analysis);
  json["warnings"] = Json::array();
  for (const std::string& warning : results.warnings) json["warnings"].push_back(bytes_to_json(warning));
  json["platform"]["name"] = bytes_to_json(platform.name);
  json["platform"]["calibrated"] = platform.calibrated;
  json["platform"]["slots"] = platform.slots_per_host;
  json["platform"]["errors"] = Json::array();
  for (const KnownError& error : platform.errors)
    json["platform"]["errors"].push_back(error_to_json(error, results.extent));
  json["settings"] = options_to_json(settings);
  write_whole_file(settings.summary, json.dump(2) + "\n");
}

}  // namespace emu
