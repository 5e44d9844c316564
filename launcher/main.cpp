// emurun checks everything that can be checked before the program starts, then becomes that program.
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "launcher/dry_run.h"
#include "launcher/launch.h"
#include "launcher/options.h"
#include "launcher/program.h"
#include "launcher/resolve.h"
#include "launcher/say.h"
#include "launcher/summary.h"
#include "launcher/wrapper.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/inputs.h"
#include "libemu/trace/timeline.h"

namespace emu {
namespace {

namespace fs = std::filesystem;

constexpr int kInputErrorStatus = 2;

int run_as_wrapper(const fs::path& program, RunSpec spec) {
  const auto prepare = [&](const std::string& ticket) {
    spec.settings.ticket = ticket;
    preload_shim(spec);
  };
  const Settings& settings = spec.settings;
  const int ranks = settings.wraps_once             ? 1
                    : settings.applications.empty() ? settings.ranks
                                                    : settings.applications[0].ranks;
  const auto [status, emulated, refused] = supervise_wrapper(ranks, RankVariables(spec.host_of_rank), prepare,
                                                             [&] { become(program, spec.settings.command); });
  if (refused) return kInputErrorStatus;
  if (emulated) return status;
  say(
      format("nothing was simulated: {} ran as a wrapper, and started no program that is dynamically linked "
             "with MPI. Name such a program, or a wrapper that starts one and keeps its environment.",
             program.string()));
  return status != 0 ? status : kInputErrorStatus;
}

// As in mpiexec, the program is looked for only afterwards: from that folder, and in that PATH.
void enter_surroundings(Settings& settings) {
  for (const std::string& variable : settings.environment) {
    const std::size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  if (settings.working_folder.empty()) return;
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

int dry_run(CommandLine line) {
  std::optional<RunSpec> spec;
  try {
    if (line.mistake.empty()) spec = resolve(line.settings);
  } catch (const InputError& error) {
    line.mistake = error.what();
  }
  std::fputs(dry_run_report(line, spec ? &spec->settings : nullptr).c_str(), stdout);
  return finish_answer();
}

int start(const fs::path& program, RunSpec& spec, bool needs_mpi) {
  if (!needs_mpi) return run_as_wrapper(program, spec);
  preload_shim(spec);
  become(program, spec.settings.command);
}

int run(RunSpec spec) {
  Settings& settings = spec.settings;
  locate_applications(settings);
  enter_surroundings(settings);
  const fs::path program = find_program(settings.command.front());
  const bool needs_mpi = !inspect_program(program).empty();
  note_input(program, "program");
  prepare_outputs(settings);
  spec.replaced = files_replaced_by(settings);
  refuse_known_inputs(spec.replaced, settings.command);
  for (const Application& other : settings.applications) refuse_known_inputs(spec.replaced, other.command);
  if (!settings.trace.empty() && !trace::format_of(settings.trace))
    throw InputError(
        format("--trace: the name {} gives no format. End it in .json for Perfetto and emureport, or in "
               ".paje or .trace for Pajé.",
               settings.trace));
  if (!settings.summary.empty()) spec.earlier_summary = mark_summary_unfinished(settings.summary);
  if (!spec.earlier_summary.empty()) spec.replaced = files_replaced_by(settings);
  try {
    return start(program, spec, needs_mpi);
  } catch (const InputError&) {
    restore_summary(settings.summary, spec.earlier_summary);
    throw;
  }
}

}  // namespace
}  // namespace emu

int main(int argc, char** argv) {
  // A write beyond `ulimit -f` is to fail, and not to kill us. The program inherits no handler.
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  try {
    const auto line = emu::parse_command_line({argv + 1, argv + argc});
    if (!line) return emu::finish_answer();
    return line->is_dry_run ? emu::dry_run(*line) : emu::run(emu::resolve(line->settings));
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
