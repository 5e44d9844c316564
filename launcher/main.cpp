// emurun checks everything that can be checked before the program starts, then becomes that program.
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "launcher/launch.h"
#include "launcher/options.h"
#include "launcher/program.h"
#include "launcher/say.h"
#include "launcher/shipped_profiles.h"
#include "launcher/whole_file.h"
#include "launcher/wrapper.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/loader/load.h"
#include "libemu/mpi/coll/rules.h"
#include "libemu/platform/hostfile.h"
#include "libemu/trace/timeline.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

constexpr int kInputErrorStatus = 2;

// With links resolved, the output replaces the file that a link points to, and not
// the link.
void prepare_output(std::string& path, std::string_view what, std::vector<fs::path>& taken) {
  if (path.empty()) return;
  path = fs::weakly_canonical(path);
  for (const fs::path& other : taken) {
    std::error_code missing;
    if (path == other || fs::equivalent(path, other, missing))
      throw InputError(format("the {} would overwrite {}. Name another file.", what, other.string()));
  }
  check_writable(path);
  taken.emplace_back(path);
}

int run_as_wrapper(const fs::path& program, Settings settings) {
  const auto [status, emulated] = supervise_wrapper([&](const std::string& ticket) {
    settings.ticket = ticket;
    launch(program, settings);
  });
  if (emulated) return status;
  say(format(
      "nothing was simulated: {} ran once, as a wrapper, and started no program that is dynamically linked "
      "with MPICH. Name such a program, or a wrapper that starts one and keeps its environment.",
      program.string()));
  return status != 0 ? status : kInputErrorStatus;
}

// Makes the path of a rule file absolute, as the others below.
void check_collectives(std::vector<std::string>& choices, CollectiveSpec& spec) {
  for (std::string& choice : choices) {
    try {
      mpi::apply_choice(spec, choice);
    } catch (const InputError& error) {
      throw InputError(format("--coll: {}", error.what()));
    }
    if (choice == "rules=" + spec.rules && !spec.rules.empty() && !mpi::is_shipped_rules(spec.rules))
      choice = "rules=" + fs::absolute(spec.rules).string();
  }
  mpi::load_rules(spec);
}

// Makes the path of a file absolute. Its rules are checked against the loaded program, before any rank
// starts.
void locate_profile(std::string& profile) {
  if (is_profile_name(profile)) return;
  if (!fs::exists(profile)) {
    std::string names;
    for (const ShippedPlatform& shipped : shipped_profiles()) names += format(", {}", shipped.name);
    throw InputError(
        format("there is no profile named '{}', and no such file.\nUse --profile auto, none, hpl{}, or "
               "the path of a TOML file.",
               profile, names));
  }
  profile = fs::absolute(profile);
}

// The values of --set that name a file, which the shim reads again once the folder has changed.
void locate_assigned_files(std::vector<std::string>& assignments) {
  for (std::string& assignment : assignments) {
    const std::string key = assignment.substr(0, assignment.find('=') + 1);
    const std::string value = assignment.substr(key.size());
    const bool is_path = key.ends_with(".hwloc=") ||
                         (key.ends_with(".rules=") && value.find_first_of("./") != std::string::npos);
    if (is_path && access(value.c_str(), F_OK) == 0) assignment = key + fs::absolute(value).string();
  }
}

// As in mpiexec, the program is looked for only afterwards: from that folder, and in that PATH.
void enter_surroundings(Settings& settings) {
  for (const std::string& variable : settings.environment) {
    const std::size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  if (settings.working_folder.empty()) return;
  locate_assigned_files(settings.assignments);
  if (chdir(settings.working_folder.c_str()) != 0)
    throw InputError(format("-wdir: cannot enter {}: {}. Name a folder that exists.", settings.working_folder,
                            std::strerror(errno)));
  settings.working_folder = fs::current_path();
}

// Of --help and its like.
int finish_answer() {
  if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return 0;
  throw InputError(format("cannot write the standard output: {}. Send it elsewhere.", std::strerror(errno)));
}

int run(Settings settings) {
  Platform platform = load_platform(settings.platform, settings.assignments);
  place_ranks(platform, settings.ranks, settings.placement);
  check_collectives(settings.collectives, platform.collectives);

  // Paths become absolute, because the program or a wrapper may change folder.
  if (!is_shipped_platform(settings.platform)) settings.platform = fs::absolute(settings.platform);
  locate_profile(settings.profile);
  std::string& hostfile = settings.placement.hostfile;
  if (!hostfile.empty() && !hostfile.starts_with(kHostListMark)) hostfile = fs::absolute(hostfile);
  for (std::string* path : {&settings.summary, &settings.save_kernels, &settings.advise, &settings.trace,
                            &settings.record, &platform.collectives.rules})
    if (!path->empty()) *path = fs::absolute(*path);

  enter_surroundings(settings);
  const fs::path program = find_program(settings.command.front());
  const bool asks_for_mpich = inspect_program(program);
  std::vector<fs::path> taken = {program, settings.platform, hostfile, platform.collectives.rules,
                                 settings.profile};
  prepare_output(settings.summary, "summary", taken);
  prepare_output(settings.save_kernels, "saved kernels", taken);
  prepare_output(settings.advise, "draft profile", taken);
  prepare_output(settings.trace, "trace", taken);
  if (!settings.trace.empty() && !trace::format_of(settings.trace))
    throw InputError(
        format("--trace: the name {} gives no format. End it in .json for Perfetto and emureport, or in "
               ".paje or .trace for Pajé.",
               settings.trace));
  if (!asks_for_mpich) return run_as_wrapper(program, std::move(settings));
  launch(program, std::move(settings));
}

}  // namespace
}  // namespace emu

int main(int argc, char** argv) {
  // A write beyond `ulimit -f` is to fail, and not to kill us. The program inherits no handler.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  try {
    const auto settings = emu::parse_command_line({argv + 1, argv + argc});
    return settings ? emu::run(*settings) : emu::finish_answer();
  } catch (const emu::InputError& error) {
    emu::say(error.what());
  } catch (const std::bad_alloc&) {
    emu::say(
        "out of memory while reading the platform and the hostfile. Use smaller ones, or lift `ulimit -v`.");
  } catch (const std::filesystem::filesystem_error& error) {
    emu::say(emu::format("cannot reach {}: {}. Check the path and its permissions.", error.path1().string(),
                         error.code().message()));
  }
  return emu::kInputErrorStatus;
}
