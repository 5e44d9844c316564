#include "launcher/settings.h"

#include "launcher/json.h"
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
                                            {NetworkModel::LogGps, "loggps"},
                                            {NetworkModel::Packet, "packet"}})

namespace {

template <typename T>
Json optional_to_json(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json describe(const Application& application) {
  Json json;
  json["np"] = application.ranks;
  json["env"] = Json::array();
  for (const std::string& variable : application.environment) json["env"].push_back(bytes_to_json(variable));
  json["wdir"] = application.working_folder.empty() ? Json() : bytes_to_json(application.working_folder);
  if (!application.hosts.empty())
    json["hosts"] = bytes_to_json(application.hosts.substr(kHostListMark.size()));
  for (const std::string& argument : application.command) json["command"].push_back(bytes_to_json(argument));
  return json;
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
  json["batch-sharing"] = optional_to_json(settings.batch_sharing);
  json["coll"] = Json::array();
  for (const std::string& choice : settings.collectives) json["coll"].push_back(bytes_to_json(choice));
  json["ppn"] = optional_to_json(settings.placement.ranks_per_host);
  const std::string& hostfile = settings.placement.hostfile;
  const bool is_list = hostfile.starts_with(kHostListMark);
  json["hostfile"] = hostfile.empty() || is_list ? Json() : bytes_to_json(hostfile);
  if (is_list) json["hosts"] = bytes_to_json(hostfile.substr(kHostListMark.size()));
  json["ranks-per-core"] = settings.placement.ranks_per_core;
  if (const Launcher launcher = settings.placement.distribution.launcher; launcher != Launcher::Hydra)
    json["launcher"] = launcher == Launcher::Slurm ? "srun" : "openmpi";
  for (const std::string& flag : settings.placement.flags) json["placement"].push_back(bytes_to_json(flag));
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
  if (settings.analyse) json["analyse"] = true;
  json["prepend-rank"] = settings.label_lines;
  json["env"] = Json::array();
  for (const std::string& variable : settings.environment) json["env"].push_back(bytes_to_json(variable));
  json["wdir"] = settings.working_folder.empty() ? Json() : bytes_to_json(settings.working_folder);
  json["command"] = Json::array();
  for (const std::string& argument : settings.command) json["command"].push_back(bytes_to_json(argument));
  if (settings.universe_size) json["usize"] = *settings.universe_size;
  for (const Application& application : settings.applications)
    json["programs"].push_back(describe(application));
  return json;
}

}  // namespace emu
