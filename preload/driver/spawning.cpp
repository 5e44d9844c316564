#include "preload/driver/spawning.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>
#include <utility>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/bindings/blas/modelled_kernel.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/core/ranks.h"
#include "preload/driver/wrapped.h"
#include "preload/image/privatization/privatization.h"
#include "preload/image/programs/programs.h"
#include "preload/image/programs/scripts.h"
#include "preload/observers/trace/tracing.h"

namespace emu::shim {
namespace {

// What a Launch has become. They have the same numbers.
struct Loaded {
  Program* program = nullptr;  // null for the first
  std::vector<char*> arguments;
};

Command first_command;
void (*announce_company)() = nullptr;
char** first_environment = nullptr;
auto& loaded = *new std::deque<Loaded>(1);

// As the application's ranks will find it; empty if unset.
std::string variable_of(const Application& application, std::string_view name) {
  std::string value;
  const auto follow = [&](std::string_view assignment) {
    if (assignment.substr(0, assignment.find('=')) == name)
      value = assignment.substr(std::min(assignment.size(), name.size() + 1));
  };
  for (char** entry = first_environment; *entry; ++entry) follow(*entry);
  std::ranges::for_each(application.restored, follow);
  std::ranges::for_each(application.environment, follow);
  return value;
}

std::string library_path_of(const Application& application) {
  const std::string path = variable_of(application, "LD_LIBRARY_PATH");
  return settings().aliases + (path.empty() ? "" : ":") + path;
}

// Only the first program is patched. A BLAS names its routines in its error messages.
void mention_static_blas(const LoadedObject& executable) {
  constexpr std::string_view kName = "DGEMM ";
  const auto has_name = [&](const ElfW(Phdr) & segment) {
    const auto* bytes = reinterpret_cast<const char*>(executable.base + segment.p_vaddr);
    return segment.p_type == PT_LOAD && std::string_view(bytes, segment.p_filesz).find(kName) != kName.npos;
  };
  if (settings().kernels != KernelMode::Run && std::ranges::any_of(executable.segments, has_name))
    doubt(
        format("the BLAS that is linked into {} runs as the program's own code, since that is not the job's "
               "first program. Link it with a shared BLAS.",
               executable.path));
}

Program* load_file_of(const Application& application) {
  const std::size_t known = loaded_objects().size();
  Program* program = load_program(application.file, library_path_of(application));
  if (!program || loaded_objects().size() == known) return program;
  if (!settings().advise.empty())
    throw InputError(
        format("--advise drafts a profile for one program, and this job also runs {}. Leave it out.",
               application.file));
  mention_static_blas(executable_of(*program));
  return program;
}

void load_new_launches() {
  while (loaded.size() < launches().size()) {
    Application& application = launches()[loaded.size()].application;
    use_interpreter(application, variable_of(application, "PATH"));
    Loaded next{load_file_of(application), {}};
    for (std::string& word : application.command) next.arguments.push_back(word.data());
    loaded.push_back(std::move(next));
  }
}

void on_end_of_rank() {
  const mpi::Process& process = current_process();
  if (loaded[process.launch].program && process.stage == mpi::Stage::Starting)
    doubt_once(
        format("{} ends without having used MPI. If it is a wrapper, what it started was not simulated: name "
               "that program itself.",
               launch_of(process).application.file));
  if (process.rank < settings().ranks) return;
  job().leave_host();
  reconsider_kernels();
}

void prepare_for_other_commands() {
  if (static bool prepared = false; !std::exchange(prepared, true)) at_rank_end(on_end_of_rank);
}

int start_world(std::span<const Application> applications, std::span<const HostId> hosts) {
  mpi::Job& job = shim::job();
  if (!settings().advise.empty())
    throw InputError("--advise cannot follow the ranks of MPI_Comm_spawn. Leave it out.");
  if (job.size() + std::ssize(hosts) > job.most_ranks())
    throw InputError(
        format("cannot spawn more: the run has room for {} ranks, with those that have ended.\nGive "
               "a higher number to -usize.",
               job.most_ranks()));
  if (job.platform.calls.spawn == 0)
    doubt_once("spawned ranks start at once, since the platform gives no time for that. Set calls.spawn.");
  if (job.size() == 1) announce_company();
  prepare_for_other_commands();

  const int first = job.add_world(hosts);
  add_launches(applications, first);
  privatize_for_more_ranks(static_cast<int>(hosts.size()));
  load_new_launches();
  reconsider_kernels();
  start_added_ranks(first, job.clock() + job.platform.calls.spawn);
  if (!settings().trace.empty()) trace_new_ranks();
  return first;
}

// libc's own copies of these are for all ranks, unless we make them the rank's.
void set_own_name(char*& variable, char* name) {
  privatize_in_place(std::as_writable_bytes(std::span(&variable, 1)));
  as_rank_sees(variable) = variable = name;
}

// A copy of the program that is made for a spawned rank has these as its parent had them.
void reset_variables_of_libc() {
  as_rank_sees(environ) = environ;
  as_rank_sees(optarg) = optarg;
  for (int* variable : {&optind, &opterr, &optopt}) as_rank_sees(*variable) = *variable;
}

}  // namespace

void prepare_commands(const Command& first, const Settings& settings, void (*on_company)()) {
  first_command = first;
  first_environment = environ;
  announce_company = on_company;
  spawn_world = start_world;
  // A wrapper may have changed the first command.
  std::vector<Application> applications = settings.applications;
  if (applications.empty()) applications.push_back({.ranks = settings.ranks});
  applications.front().command = {first.arguments.begin(), first.arguments.end()};
  applications.front().environment.clear();
  add_launches(applications, 0);
  add_wrapped_launches();
}

Command take_command() {
  try {
    // The first rank to start finds out whether all programs can run, before any has.
    if (loaded.size() < launches().size()) {
      prepare_for_other_commands();
      load_new_launches();
      for (const Loaded& other : loaded)
        if (other.program) check_program(*other.program);
    }
    if (current_process().launch == 0) return first_command;
    Loaded& own = loaded[current_process().launch];
    const auto main =
        own.program ? reinterpret_cast<MainFunction>(enter_program(*own.program)) : first_command.main;
    return {main, own.arguments};
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  }
}

void enter_surroundings() {
  redirect_as_wrapped();
  if (current_process().launch == 0) return;
  Application& application = launch_of(current_process()).application;
  {
    const EmulatorScope scope;
    reset_variables_of_libc();
    std::string& name = application.command.front();
    set_own_name(program_invocation_name, name.data());
    set_own_name(program_invocation_short_name, &name[name.rfind('/') + 1]);
  }
  for (auto* assignments : {&application.restored, &application.environment})
    for (const std::string& assignment : *assignments) {
      const std::size_t equals = assignment.find('=');
      if (equals == std::string::npos)
        unsetenv(assignment.c_str());
      else
        setenv(assignment.substr(0, equals).c_str(), &assignment[equals + 1], 1);
    }
  if (chdir(application.working_folder.c_str()) != 0)
    fail(kStatusBadInput, format("rank {} cannot start in {}: {}. Keep that folder until it has.",
                                 current_rank(), application.working_folder, std::strerror(errno)));
  errno = 0;
}

}  // namespace emu::shim
