#include "launcher/resolve.h"

#include <filesystem>

#include "launcher/shipped_profiles.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/loader/load.h"
#include "libemu/platform/hostfile.h"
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
  spec.host_of_rank = place_ranks(spec.platform, settings.ranks, settings.placement);
  spec.rules = choose_collectives(settings.collectives, spec.platform.collectives);
  spec.profile_text = profile_text(settings.profile);
  make_paths_absolute(settings);
  spec.settings = std::move(settings);
  return spec;
}

}  // namespace emu
