#include "preload/driver/wrapped.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "launcher/handover.h"
#include "launcher/rank_variables.h"
#include "launcher/wrapped_ranks.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "preload/core/process_ids.h"
#include "preload/core/ranks.h"
#include "preload/core/run.h"
#include "preload/libc/process/restart.h"
#include "preload/observers/diagnosis/debugger.h"

namespace emu::shim {
namespace {

using MessageKind = WrapperMessage::Kind;

constexpr const char* kOnlyShells = "shell";

int launcher = -1;
auto& arrivals = *new std::vector<WrapperMessage>;

bool is_shell(std::string_view name) {
  return std::ranges::count(std::array<std::string_view, 10>{"sh", "ash", "bash", "dash", "zsh", "ksh",
                                                             "ksh93", "tcsh", "bsd-csh", "fish"},
                            name) > 0;
}

bool is_interpreter(std::string_view name) {
  return is_shell(name) ||
         std::ranges::any_of(std::array{"python", "platform-python", "perl", "ruby", "lua", "tclsh"},
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

bool runs_one_line(char** arguments) { return arguments[1] && arguments[1] == std::string_view("-c"); }

// Debian's valgrind is a script, and gdb starts its program through a shell.
bool is_part_of_tool(char** arguments) {
  const std::string_view file = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const bool is_system_script =
      (file.starts_with("/usr/bin/") || file.starts_with("/bin/")) && std::ifstream(file.data()).get() == '#';
  return is_system_script || (under_debugger() && runs_one_line(arguments));
}

int wrapped_rank() {
  const char* rank = std::getenv(kWrappedRankVariable);
  return rank ? std::atoi(rank) : -1;
}

void arrive(const std::string& ticket, char** arguments) {
  std::error_code gone;
  WrapperMessage message{MessageKind::Arrival, wrapped_rank(),
                         std::filesystem::read_symlink("/proc/self/exe", gone),
                         std::filesystem::current_path(gone)};
  // The others then need not start twice. But a wrapper in Python has the name of a program in Python.
  if (const char* scripts = std::getenv(kInScriptVariable);
      scripts && scripts == std::string_view(kOnlyShells) && !library_before_restart().empty())
    message.name_if_restarted = *arguments;
  for (char** word = arguments; *word; ++word) message.command.emplace_back(*word);
  for (char** entry = environ; *entry; ++entry) message.environment.emplace_back(*entry);
  for (int standard = 0; standard <= STDERR_FILENO; ++standard)
    if (fcntl(standard, F_GETFD) >= 0) message.descriptors[standard] = standard;
  launcher = connect_to_launcher(ticket);
  if (launcher < 0 || !send_message(launcher, message))
    throw InputError(format("the program of rank {} cannot reach emurun: {}. Add --wrapper once.",
                            wrapped_rank(), std::strerror(errno)));
}

std::string_view name_in(std::string_view variable) { return variable.substr(0, variable.find('=')); }

// The process has the environment of rank 0, less the launchers' variables.
Application application_of(const WrapperMessage& arrival, const std::set<std::string_view>& of_first) {
  Application application{
      .ranks = 1, .command = arrival.command, .working_folder = arrival.folder, .file = arrival.file};
  std::set<std::string_view> names;
  for (const std::string& variable : arrival.environment) {
    const std::string_view name = name_in(variable);
    names.insert(name);
    if (!name.starts_with("EMURUN_") && name != "LD_PRELOAD" &&
        (!of_first.contains(variable) || RankVariables::has(name)))
      application.environment.push_back(variable);
  }
  for (const std::string_view variable : of_first)
    if (!names.contains(name_in(variable))) application.restored.emplace_back(name_in(variable));
  return application;
}

}  // namespace

void announce_if_script(const Settings& settings, char** arguments) {
  std::error_code no_proc;
  const std::string name = std::filesystem::read_symlink("/proc/self/exe", no_proc).filename();
  const bool is_first = !std::getenv(kInScriptVariable);
  if (wrapped_rank() != 0 || !is_interpreter(name) || is_part_of_tool(arguments)) return;
  setenv(kInScriptVariable, is_shell(name) ? kOnlyShells : "other", is_shell(name) ? 0 : 1);
  // Any other interpreter may turn out to be the MPI program itself, and so may one that calls system().
  if (const int connection =
          is_first && is_shell(name) && !runs_one_line(arguments) ? connect_to_launcher(settings.ticket) : -1;
      connection >= 0) {
    send_message(connection, {MessageKind::ScriptBegins});
    close(connection);
  }
  errno = 0;
}

void stand_in_unless_first(char** arguments) {
  if (wrapped_rank() <= 0) return;
  arrive(receive_spec(SpecPart::ForWrapper).settings.ticket, arguments);
  const std::optional<WrapperMessage> ending = receive_message(launcher);
  _exit(ending ? ending->number : 1);
}

void gather_wrapped_ranks(const Settings& settings, char** arguments) {
  const bool is_in_script = wrapped_rank() == 0 && std::getenv(kInScriptVariable);
  if (is_in_script) arrive(settings.ticket, arguments);
  unsetenv(kWrappedRankVariable);
  unsetenv(kInScriptVariable);
  if (!is_in_script) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);

  std::optional<WrapperMessage> message;
  while ((message = receive_message(launcher)) && message->kind == MessageKind::Arrival)
    arrivals.push_back(std::move(*message));
  if (!message)
    throw InputError(
        "cannot hear how the wrappers have started the other ranks. Raise `ulimit -Hn`, or add --wrapper "
        "once.");
  if (message->kind == MessageKind::Status) _exit(message->number);  // emurun has said why
  // What the script has redirected is rank 0's alone.
  for (int standard = 0; standard <= STDERR_FILENO; ++standard) {
    if (arrivals[0].descriptors[standard] >= 0) dup2(message->descriptors[standard], standard);
    close(message->descriptors[standard]);
  }
}

void add_wrapped_launches() {
  if (arrivals.empty()) return;
  const std::set<std::string_view> of_first(arrivals[0].environment.begin(), arrivals[0].environment.end());
  for (std::size_t rank = 1; rank < arrivals.size(); ++rank) {
    job().process(static_cast<int>(rank)).launch = static_cast<int>(launches().size());
    launches().push_back({application_of(arrivals[rank], of_first)});
    arrivals[rank].environment = {};
  }
}

void redirect_as_wrapped() {
  if (current_rank() >= std::ssize(arrivals)) return;
  for (int standard = 0; const int descriptor : arrivals[current_rank()].descriptors) {
    if (descriptor >= 0 && dup2(descriptor, standard) >= 0) close(descriptor);
    ++standard;
  }
}

void tell_wrapped_ranks(int status) {
  if (launcher >= 0 && !forked_from_rank) send_message(launcher, {MessageKind::Status, status});
}

}  // namespace emu::shim
