#include "preload/observers/analysis/diagnosis.h"

#include <algorithm>
#include <map>

#include "launcher/json.h"
#include "launcher/summary.h"
#include "libemu/base/format.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

using analysis::Findings;
using analysis::Remedy;

constexpr std::size_t kMostChanges = 3;
constexpr std::size_t kMostSitesOnPath = 50;
// From this share of the run, what the analysis cannot see through makes its other figures doubtful.
constexpr double kNotableOther = 0.05;

struct Change {
  std::string name, description;
  std::string option, value;  // of emurun; empty if it takes a change to the program
};

Change change_for(Remedy remedy, const Platform& platform) {
  const NetworkScale& scale = platform.network.scale;
  switch (remedy) {
    case Remedy::Balance: return {"balance", "giving all ranks the same amount of work"};
    case Remedy::Overlap:
      return {"serialisation", "letting the ranks work at the same time, and not in turn"};
    case Remedy::Memory:
      return {"memory_bandwidth", "twice the memory bandwidth", "--set",
              format("hosts.memory_bandwidth={}GB/s", 2e-9 * platform.node.memory_bandwidth)};
    case Remedy::Overheads:
      return {"overheads", "half the overheads of sends and receives", "--set",
              format("network.scale.overheads={}", scale.overheads / 2)};
    case Remedy::Latency:
      return {"latency", "half the latency", "--set", format("network.scale.latency={}", scale.latency / 2)};
    case Remedy::Bandwidth:
      return {"bandwidth", "twice the bandwidth", "--set",
              format("network.scale.bandwidth={}", 2 * scale.bandwidth)};
    case Remedy::Contention: break;
  }
  // That option would also bring back the segments.
  const bool has_option = settings().network != NetworkModel::Fluid;
  return {"contention", "messages that never share a link", has_option ? "--network" : "", "loggps"};
}

std::string percent(Seconds part, Seconds whole) {
  const double share = whole > 0 ? 100 * part / whole : 0;
  return share > 0 && share < 0.95 ? format("{:.1g}%", share) : format("{:.0f}%", share);
}

std::string describe_bottleneck(const Findings& found) {
  const std::map<std::string_view, std::string> words = {
      {"computation", "its own computation"},
      {"imbalance",
       format("imbalance (rank {} computes for {}, and the mean rank for {})", found.busiest_rank,
              describe_duration(found.most_useful), describe_duration(found.mean_useful))},
      {"serialisation", "serialisation (ranks wait for each other's work)"},
      {"memory_contention", "memory contention (ranks share a host's memory bandwidth)"},
      {"overheads", "the overheads of MPI's calls"},
      {"latency", "the network's latency"},
      {"bandwidth", "the network's bandwidth"},
      {"network_contention", "network contention (messages share links)"},
      {"within_hosts", "messages within hosts"},
      {"other", "other waits, as for MPI-IO or a shared core"}};
  return format("the run is limited by {}, which takes {} of its time.", words.at(found.bottleneck),
                percent(found.bottleneck_seconds, found.seconds));
}

std::string describe_path(const Findings& found) {
  std::string parts;
  for (int part = 0; part < analysis::PartCount; ++part) {
    if (found.path.seconds[part] <= 0.005 * found.seconds) continue;
    std::string name(analysis::kPartNames[part]);
    std::ranges::replace(name, '_', ' ');
    parts +=
        format("{} {} {}", parts.empty() ? ":" : ",", percent(found.path.seconds[part], found.seconds), name);
  }
  return format("the critical path has {} message{}{}.", found.path.messages,
                found.path.messages == 1 ? "" : "s", parts);
}

std::string describe_site(const trace::NamedSite& site) {
  if (site.call.empty()) return "after the last MPI call";
  if (site.object.empty()) return format("in or just before {} (at an unknown place)", site.call);
  const std::string place = site.line > 0
                                ? format("{}:{}", site.file.substr(site.file.rfind('/') + 1), site.line)
                                : format("{}+{:#x}", site.object, site.offset);
  return format("in or just before {} ({}{}{})", site.call, site.function, site.function.empty() ? "" : ", ",
                place);
}

std::string describe_tolerances(const Findings& found) {
  const auto& [small, large] = found.tolerances;
  if (large.latency == kInfinity) return "The network between hosts does not matter.";
  const std::string bandwidth = large.bandwidth == 0
                                    ? ""
                                    : format(", or with {:.3g}% and {:.3g}% of the bandwidth",
                                             100 * small.bandwidth, 100 * large.bandwidth);
  return format("It slows by 1% and 5% with {} and {} more latency{}.", describe_duration(small.latency),
                describe_duration(large.latency), bandwidth);
}

void add_shares(Json& json, const analysis::Shares& shares) {
  for (int part = 0; part < analysis::PartCount; ++part)
    json[std::string(analysis::kPartNames[part])] = shares.seconds[part];
}

Json figures_of(const Findings& found) {
  Json json;
  json["bottleneck"] = found.bottleneck;
  json["load_balance"] = found.load_balance;
  json["serialisation_efficiency"] = found.serialisation_efficiency;
  json["transfer_efficiency"] = found.transfer_efficiency;
  json["parallel_efficiency"] = found.parallel_efficiency;
  json["mean_useful_seconds"] = found.mean_useful;
  json["most_useful_seconds"] = found.most_useful;
  json["busiest_rank"] = found.busiest_rank;
  json["ideal_network_seconds"] = found.ideal_network;
  json["messages_on_critical_path"] = found.path.messages;
  add_shares(json["critical_path"], found.path);
  for (const analysis::Tolerance& tolerance : found.tolerances)
    json["tolerances"].push_back({{"slowdown", tolerance.slowdown},
                                  {"added_latency_seconds", tolerance.latency},
                                  {"bandwidth_fraction", tolerance.bandwidth}});
  return json;
}

}  // namespace

Diagnosis diagnose(const Findings& found, const Platform& platform,
                   const std::function<trace::NamedSite(int site)>& name_of) {
  std::vector<std::string> lines{
      describe_bottleneck(found),
      format("parallel efficiency {} = load balance {} x serialisation {} x transfer {}.",
             percent(found.parallel_efficiency, 1), percent(found.load_balance, 1),
             percent(found.serialisation_efficiency, 1), percent(found.transfer_efficiency, 1)),
      describe_path(found)};
  Json json = figures_of(found);

  Json& sites = json["critical_sites"] = Json::array();
  for (const auto& [number, shares] :
       std::span(found.sites).first(std::min(kMostSitesOnPath, found.sites.size()))) {
    const trace::NamedSite site = name_of(number);
    if (sites.empty())
      lines.back() +=
          format(" Of its time, {} is {}.", percent(shares.total(), found.seconds), describe_site(site));
    sites.push_back(trace::place_to_json<Json>(site));
    sites.back()["seconds"] = shares.total();
    sites.back()["messages"] = shares.messages;
    add_shares(sites.back(), shares);
  }
  lines.push_back(format("with an ideal network the run takes {}. {}", describe_duration(found.ideal_network),
                         describe_tolerances(found)));

  Json& changes = json["changes"] = Json::array();
  for (const auto& [remedy, gain] :
       std::span(found.gains).first(std::min(kMostChanges, found.gains.size()))) {
    const auto [name, description, option, value] = change_for(remedy, platform);
    changes.push_back({{"name", name},
                       {"description", description},
                       {"gain_seconds", gain},
                       {"options", option.empty() ? Json() : Json::array({option, value})}});
    lines.push_back(format("it would gain {} ({}) from {}{}.", describe_duration(gain),
                           percent(gain, found.seconds), description,
                           option.empty() ? "" : format(" ({} {})", option, value)));
  }
  if (const Seconds other = found.path.seconds[analysis::Other]; other > kNotableOther * found.seconds)
    lines.push_back(format("these figures take the other waits, {} of the run, to stay as they are.",
                           percent(other, found.seconds)));
  json["diagnosis"] = lines;
  return {lines, json.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

}  // namespace emu::shim
