#include "launcher/settings.h"

#include "launcher/json.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/hostfile.h"

namespace emu {

NLOHMANN_JSON_SERIALIZE_ENUM(ComputeMode,
                             {{ComputeMode::Measure, "measure"}, {ComputeMode::Ignore, "ignore"}})
NLOHMANN_JSON_SERIALIZE_ENUM(KernelMode, {{KernelMode::Run, "run"},
                                          {KernelMode::Model, "model"},
                                          {KernelMode::Sample, "sample"}})
NLOHMANN_JSON_SERIALIZE_ENUM(HugePages,
                             {{HugePages::Auto, "auto"}, {HugePages::On, "on"}, {HugePages::Off, "off"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Privatization, {{Privatization::Auto, "auto"},
                                             {Privatization::Mmap, "mmap"},
                                             {Privatization::Dlopen, "dlopen"}})
NLOHMANN_JSON_SERIALIZE_ENUM(NetworkModel, {{NetworkModel::Hybrid, "hybrid"},
                                            {NetworkModel::Fluid, "fluid"},
                                            {NetworkModel::LogGps, "loggps"}})

namespace {

template <typename T>
Json optional_to_json(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T>
std::optional<T> optional_from_json(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<T>());
}

std::string bytes_from_json(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  const auto bytes = json.get<std::vector<unsigned char>>();
  return {bytes.begin(), bytes.end()};
}

Settings settings_from_json(const Json& json) {
  Settings settings;
  settings.ranks = json.at("np").get<int>();
  settings.platform = bytes_from_json(json.at("platform"));
  for (const Json& assignment : json.at("set")) settings.assignments.push_back(bytes_from_json(assignment));
  settings.network = json.at("network").get<NetworkModel>();
  settings.batch_sharing = json.at("batch-sharing").get<double>();
  for (const Json& choice : json.at("coll")) settings.collectives.push_back(bytes_from_json(choice));
  settings.placement.ranks_per_host = optional_from_json<int>(json.at("ppn"));
  if (!json.at("hostfile").is_null()) settings.placement.hostfile = bytes_from_json(json.at("hostfile"));
  if (json.contains("hosts"))
    settings.placement.hostfile = format("{}{}", kHostListMark, bytes_from_json(json.at("hosts")));
  settings.placement.ranks_per_core = json.at("ranks-per-core").get<int>();
  settings.profile = bytes_from_json(json.at("profile"));
  settings.compute = optional_from_json<ComputeMode>(json.at("compute"));
  settings.kernels = optional_from_json<KernelMode>(json.at("kernels"));
  settings.fold_above = optional_from_json<Bytes>(json.at("fold-above"));
  settings.sample_per_rank = json.at("sample") == "per-rank";
  settings.save_kernels = bytes_from_json(json.at("save-kernels"));
  settings.advise = bytes_from_json(json.at("advise"));
  settings.huge_pages = json.at("huge-pages").get<HugePages>();
  settings.privatize = json.at("privatize").get<Privatization>();
  settings.stack_size = optional_from_json<Bytes>(json.at("stack-size"));
  settings.seed = json.at("seed").get<std::uint64_t>();
  settings.stop_at = optional_from_json<Seconds>(json.at("stop-at"));
  settings.stop_after_steps = optional_from_json<int>(json.at("stop-after-steps"));
  settings.synchronous_sends = json.at("synchronous-sends").get<bool>();
  settings.label_lines = json.at("prepend-rank").get<bool>();
  for (const Json& variable : json.at("env")) settings.environment.push_back(bytes_from_json(variable));
  if (!json.at("wdir").is_null()) settings.working_folder = bytes_from_json(json.at("wdir"));
  settings.trace = bytes_from_json(json.at("trace"));
  for (const Json& range : json.at("trace-ranks")) settings.trace_ranks.push_back({range.at(0), range.at(1)});
  settings.trace_from = json.at("trace-from").get<Seconds>();
  // JSON has no infinity, which is written as null.
  settings.trace_until = optional_from_json<Seconds>(json.at("trace-until")).value_or(kInfinity);
  settings.record = bytes_from_json(json.at("record"));
  settings.summary = bytes_from_json(json.at("summary"));
  for (const Json& argument : json.at("command")) settings.command.push_back(bytes_from_json(argument));
  if (json.contains("user-preload")) settings.user_preload = bytes_from_json(json.at("user-preload"));
  settings.aliases = bytes_from_json(json.at("aliases"));
  settings.user_has_library_path = json.at("user-has-library-path").get<bool>();
  settings.ticket = bytes_from_json(json.at("ticket"));
  return settings;
}

}  // namespace

Json bytes_to_json(const std::string& bytes) {
  Json text = bytes;
  // The two handlers differ exactly where there is an invalid sequence.
  const auto dump = [&](Json::error_handler_t handler) { return text.dump(-1, ' ', false, handler); };
  if (dump(Json::error_handler_t::ignore) == dump(Json::error_handler_t::replace)) return text;
  return std::vector<unsigned char>(bytes.begin(), bytes.end());
}

Json options_to_json(const Settings& settings) {
  Json json;
  json["np"] = settings.ranks;
  json["platform"] = bytes_to_json(settings.platform);
  json["set"] = Json::array();
  for (const std::string& assignment : settings.assignments) json["set"].push_back(bytes_to_json(assignment));
  json["network"] = settings.network;
  json["batch-sharing"] = settings.batch_sharing;
  json["coll"] = Json::array();
  for (const std::string& choice : settings.collectives) json["coll"].push_back(bytes_to_json(choice));
  json["ppn"] = optional_to_json(settings.placement.ranks_per_host);
  const std::string& hostfile = settings.placement.hostfile;
  const bool is_list = hostfile.starts_with(kHostListMark);
  json["hostfile"] = hostfile.empty() || is_list ? Json() : bytes_to_json(hostfile);
  if (is_list) json["hosts"] = bytes_to_json(hostfile.substr(kHostListMark.size()));
  json["ranks-per-core"] = settings.placement.ranks_per_core;
  json["profile"] = bytes_to_json(settings.profile);
  json["compute"] = optional_to_json(settings.compute);
  json["kernels"] = optional_to_json(settings.kernels);
  json["fold-above"] = optional_to_json(settings.fold_above);
  json["sample"] = settings.sample_per_rank ? "per-rank" : "across-ranks";
  json["huge-pages"] = settings.huge_pages;
  json["privatize"] = settings.privatize;
  json["stack-size"] = optional_to_json(settings.stack_size);
  json["seed"] = settings.seed;
  json["stop-at"] = optional_to_json(settings.stop_at);
  json["stop-after-steps"] = optional_to_json(settings.stop_after_steps);
  json["synchronous-sends"] = settings.synchronous_sends;
  json["prepend-rank"] = settings.label_lines;
  json["env"] = Json::array();
  for (const std::string& variable : settings.environment) json["env"].push_back(bytes_to_json(variable));
  json["wdir"] = settings.working_folder.empty() ? Json() : bytes_to_json(settings.working_folder);
  json["command"] = Json::array();
  for (const std::string& argument : settings.command) json["command"].push_back(bytes_to_json(argument));
  return json;
}

std::string encode(const Settings& settings) {
  Json json = options_to_json(settings);
  json["summary"] = bytes_to_json(settings.summary);
  json["save-kernels"] = bytes_to_json(settings.save_kernels);
  json["advise"] = bytes_to_json(settings.advise);
  json["trace"] = bytes_to_json(settings.trace);
  json["trace-ranks"] = Json::array();
  for (const auto [first, last] : settings.trace_ranks) json["trace-ranks"].push_back({first, last});
  json["trace-from"] = settings.trace_from;
  json["trace-until"] = settings.trace_until;
  json["record"] = bytes_to_json(settings.record);
  if (settings.user_preload) json["user-preload"] = bytes_to_json(*settings.user_preload);
  json["aliases"] = bytes_to_json(settings.aliases);
  json["user-has-library-path"] = settings.user_has_library_path;
  json["ticket"] = bytes_to_json(settings.ticket);
  return json.dump();
}

Settings decode_settings(const std::string& text) {
  try {
    return settings_from_json(Json::parse(text));
  } catch (const Json::exception& error) {
    throw InputError(
        format("{} is not what this version's launcher writes ({}). Start the program with the emurun "
               "that was built with this library.",
               kSettingsVariable, error.what()));
  }
}

}  // namespace emu
