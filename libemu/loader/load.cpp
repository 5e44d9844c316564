#include "libemu/loader/load.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"
#include "libemu/platform/overrides.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/shipped.h"
#include "libemu/platform/simgrid/simgrid.h"
#include "libemu/platform/spelling.h"
#include "libemu/platform/text_file.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

constexpr int kMostBases = 16;

const ShippedPlatform* find_shipped(const std::string& name) {
  const std::span<const ShippedPlatform> all = shipped_platforms();
  // Papers write "torus-M". Such a spelling gives way to a file of that name.
  std::string lower = name;
  for (char& letter : lower) letter = std::tolower(static_cast<unsigned char>(letter));
  std::error_code error;
  if (lower != name && fs::exists(name, error)) return nullptr;
  const auto found = std::ranges::find(all, lower, &ShippedPlatform::name);
  return found == all.end() ? nullptr : &*found;
}

[[noreturn]] void no_such_platform(const std::string& source) {
  std::vector<std::string_view> names;
  for (const ShippedPlatform& shipped : shipped_platforms()) names.push_back(shipped.name);
  throw InputError(
      format("there is no platform file \"{}\", and no shipped platform of that name. {}", source,
             fs::path(source).has_extension() ? "Check the path."
                                              : suggest(fs::path(source).filename().string(), names)));
}

std::string read_source(const std::string& source) {
  if (const ShippedPlatform* shipped = find_shipped(source)) return std::string(shipped->text);
  std::error_code error;
  if (!fs::exists(source, error) && !error) no_such_platform(source);
  return read_text_file(source, "platform");
}

// No TOML file starts with "<", after spaces and the bytes of a byte order mark.
bool is_xml(const std::string& source, std::string_view text) {
  using namespace std::string_view_literals;
  const std::size_t first = text.find_first_not_of(" \t\r\n\0\xef\xbb\xbf\xfe\xff"sv);
  return source.ends_with(".xml") || (first != std::string_view::npos && text[first] == '<');
}

bool names_file(const Value& value) {
  return value.kind == Value::Kind::Text &&
         (value.key == "hwloc" || value.key == "slurm_topology" ||
          (value.key == "rules" && value.written.find_first_of("./") != std::string::npos));
}

// They belong to the platform even where a variation or an option puts others in their place.
void note_named_files(const Value& file) {
  for (const auto& [name, kind] :
       {std::pair{"hosts", "hwloc topology"}, {"network", "Slurm topology"}, {"collectives", "rule file"}}) {
    const Value* table = file.find(name);
    if (table == nullptr) continue;
    for (const Value& value : table->children)
      if (std::error_code missing; names_file(value) && fs::is_regular_file(value.file_path(), missing))
        note_input(value.file_path(), kind);
  }
}

// Whether any value of that key lies in the table, and passes the test.
bool has_key(const Value& table, std::string_view key, bool (*passes)(const Value&)) {
  return std::ranges::any_of(table.children, [&](const Value& child) {
    return (child.key == key && passes(child)) || has_key(child, key, passes);
  });
}

// Given alone, a relative speed is relative to the core that runs emurun, and a core's own speed is the whole
// truth. So either takes the place of the other in what it changes.
void replace_speed(const Value& changes, bool (*is_change)(const Value&), Value& changed) {
  const Value* hosts = changes.find("hosts");
  if (hosts == nullptr) return;
  const bool gives_core = has_key(*hosts, "core", is_change);
  if (gives_core == has_key(*hosts, "relative_speed", is_change)) return;
  for (Value& table : changed.children)
    if (table.key == "hosts")
      std::erase_if(table.children, [&](const Value& value) {
        return value.key == (gives_core ? "relative_speed" : "core");
      });
}

// A site's file takes the place of the hosts and the wiring in what it changes, and another topology takes
// its place.
void replace_wiring(const Value& changes, bool (*is_change)(const Value&), Value& changed) {
  const Value* network = changes.find("network");
  if (network == nullptr) return;
  const Value* topology = network->find("topology");
  std::vector<std::string_view> replaced;
  if (has_key(*network, "slurm_topology", is_change))
    replaced = {"count", "names",     "topology", "backbone", "fat_tree",
                "torus", "dragonfly", "cabinets", "graph"};
  else if (topology != nullptr && is_change(*topology) && topology->written != "slurm")
    replaced = {"slurm_topology", "uplink_bandwidth"};
  // --set changes a tree in place, and a contradiction among its own values must still be reported.
  const bool is_in_place = &changes == &changed;
  for (Value& table : changed.children)
    if (table.key == "hosts" || table.key == "network")
      std::erase_if(table.children, [&](const Value& value) {
        return std::ranges::count(replaced, value.key) > 0 && !(is_in_place && is_change(value));
      });
}

void replace_alternatives(const Value& changes, bool (*is_change)(const Value&), Value& changed) {
  replace_speed(changes, is_change, changed);
  replace_wiring(changes, is_change, changed);
}

Value parse_with_bases(const std::string& source, const std::string& text, int depth) {
  if (is_xml(source, text)) return parse_simgrid(text, source);
  Value file = parse_toml(text, is_shipped_platform(source) ? format("shipped platform {}", source) : source);
  check_format_version(file);
  const Value* base = file.find("base");
  if (base == nullptr) {
    note_named_files(file);
    return file;
  }
  if (depth == kMostBases) {
    base->fail(format("more than {} bases build on each other. Check that none names itself.", kMostBases));
  }

  const std::string base_source = is_shipped_platform(base->text())
                                      ? base->text()
                                      : (fs::path(source).parent_path() / base->text()).string();
  std::string base_text;
  try {
    base_text = read_source(base_source);
  } catch (const InputError& error) {
    base->fail(error.what());
  }
  Value inherited = parse_with_bases(base_source, base_text, depth + 1);
  note_named_files(file);
  replace_alternatives(
      file, [](const Value&) { return true; }, inherited);
  file.inherit(std::move(inherited));
  return file;
}

void apply_scale(NetworkSpec& network) {
  const auto [latency, bandwidth, overheads] = network.scale;
  for (MessageSpec* messages : {&network.remote, &network.local})
    for (MessageSegment& segment : messages->segments)
      for (LinearCost* cost : {&segment.send, &segment.isend, &segment.receive})
        *cost = {cost->fixed * overheads, cost->per_byte * overheads};
  network.connection.send *= overheads;
  network.registration.time *= overheads;
  for (MessageSegment& segment : network.remote.segments) {
    segment.latency_factor *= latency;
    segment.delay *= latency;
    segment.bandwidth_factor *= bandwidth;
    segment.flow_bandwidth *= bandwidth;
    segment.busy_flow_bandwidth *= bandwidth;
  }
  network.connection.delay *= latency;
  network.message_rate *= bandwidth;
}

bool is_assigned(const Value& value) {
  return value.place.starts_with("--set ") || std::ranges::any_of(value.children, is_assigned);
}

// A list is kept whole, as it would replace that of a base.
void keep_assigned(Value& table) {
  for (Value& child : table.children) {
    if (child.kind == Value::Kind::Table) keep_assigned(child);
    if (names_file(child) && is_assigned(child)) child.written = fs::absolute(child.file_path());
  }
  std::erase_if(table.children, [](const Value& child) {
    return child.kind == Value::Kind::Table ? child.children.empty() : !is_assigned(child);
  });
}

}  // namespace

bool is_shipped_platform(const std::string& source) { return find_shipped(source) != nullptr; }

std::string platform_text(const std::string& source) {
  std::string text = read_source(source);
  if (!is_xml(source, text)) return text;
  const Value file = parse_simgrid(text, source);
  read_platform(file);  // a mistake is better reported at its line in the XML
  return as_toml(file);
}

ResolvedPlatform resolve_platform(const std::string& source, std::span<const std::string> assignments,
                                  NetworkModel model) {
  const std::string text = read_source(source);
  std::optional<double> unit_flop_rate;
  Value file = is_xml(source, text) ? parse_simgrid(text, source, &unit_flop_rate.emplace())
                                    : parse_with_bases(source, text, 0);
  const Value* calibrated = file.find("calibrated");
  const bool is_real_machine = calibrated != nullptr && calibrated->flag();
  // The measurements were not made on a machine that has been changed.
  if (!assignments.empty()) apply_assignment(file, "calibrated=false");
  for (const std::string& assignment : assignments) apply_assignment(file, assignment);
  replace_alternatives(file, is_assigned, file);
  Platform platform = read_platform(file);
  if (is_real_machine && platform.node.cores == 0) platform.node.cores = platform.slots_per_host;
  if (platform.name.empty()) platform.name = fs::path(source).stem().string();
  apply_model(platform.network, model);
  apply_scale(platform.network);
  // Applications are checked with the cores' speed set for each.
  const auto sets_speed = [](const std::string& text) { return text.starts_with("hosts.relative_speed"); };
  if (!std::ranges::all_of(assignments, sets_speed) || model != NetworkModel::Hybrid) platform.errors.clear();
  keep_assigned(file);
  return {std::move(platform), std::move(file), unit_flop_rate};
}

Platform load_platform(const std::string& source, std::span<const std::string> assignments,
                       NetworkModel model) {
  return resolve_platform(source, assignments, model).platform;
}

}  // namespace emu
