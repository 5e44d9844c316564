#include "preload/libc/process/restart.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <vector>

#include "launcher/wrapped_ranks.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/whole_file.h"
#include "preload/core/messages.h"
#include "preload/libc/streams/journal.h"

namespace emu::shim {
namespace {

// A descriptor of a file in memory: Transferred::printed, and then the input.
constexpr const char* kRestartVariable = "EMURUN_RESTARTED";
constexpr const char* kLibraryVariable = "EMURUN_RESTARTED_FOR";

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::vector<std::string> copy_of(char** strings) {
  std::vector<std::string> copy;
  while (*strings) copy.emplace_back(*strings++);
  return copy;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Those that exec() would pass on.
std::vector<int> inheritable_descriptors() {
  std::vector<int> found;
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", no_proc))
    if (const int descriptor = std::stoi(entry.path().filename());
        descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
      found.push_back(descriptor);
  return found;
}

// No child can run without a page fault.
long faults_of_ended_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage.ru_minflt;
}

bool has_living_children() {
  siginfo_t report{};
  return waitid(P_ALL, 0, &report, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// What the process was started with, and exec() would not put back.
class Beginning {
 public:
  Beginning(char** arguments, const std::string& ticket)
      : arguments_(copy_of(arguments)), unused_ticket_(access(ticket.c_str(), F_OK) == 0 ? ticket : "") {
    std::error_code removed;
    folder_ = std::filesystem::current_path(removed);
    umask(mask_ = umask(0));
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked_);
    sigemptyset(&ignored_);
    for (int signal = 1; signal < NSIG; ++signal)
      if (is_ignored(signal)) sigaddset(&ignored_, signal);
  }

  std::string_view name() const { return last_part(arguments_.front()); }

  bool has_started_children() const {
    return faults_of_ended_children() != faults_of_children_ || (!had_children_ && has_living_children());
  }

  bool has_started_emulation() const {
    return has_started_children() && !unused_ticket_.empty() && access(unused_ticket_.c_str(), F_OK) != 0;
  }

  // Throws InputError.
  [[noreturn]] void start_again(const Transferred& transferred, std::string_view library) {
    for (const int descriptor : inheritable_descriptors())
      if (!std::ranges::count(descriptors_, descriptor)) fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    const itimerval never{};
    for (const auto timer : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) setitimer(timer, &never, nullptr);
    for (int signal = 1; signal < NSIG; ++signal)
      if (const bool was_ignored = sigismember(&ignored_, signal); was_ignored != is_ignored(signal))
        std::signal(signal, was_ignored ? SIG_IGN : SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
    umask(mask_);

    const int file = memfd_create("emurun-restart", 0);
    environment_.push_back(format("{}={}", kRestartVariable, file));
    environment_.push_back(format("{}={}", kLibraryVariable, last_part(library)));
    if (write_all(file, &transferred.printed, sizeof transferred.printed) &&
        write_all(file, transferred.input.data(), transferred.input.size()) &&
        (folder_.empty() || chdir(folder_.c_str()) == 0)) {
      std::error_code no_proc;
      execve(std::filesystem::read_symlink("/proc/self/exe", no_proc).c_str(), pointers_to(arguments_).data(),
             pointers_to(environment_).data());
    }
    throw InputError(std::strerror(errno));
  }

 private:
  static bool is_ignored(int signal) {
    struct sigaction action {};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
  }

  std::vector<std::string> arguments_;
  std::vector<std::string> environment_ = copy_of(environ);
  std::vector<int> descriptors_ = inheritable_descriptors();
  std::string unused_ticket_;
  std::filesystem::path folder_;
  mode_t mask_;
  sigset_t blocked_, ignored_;
  long faults_of_children_ = faults_of_ended_children();
  bool had_children_ = has_living_children();
};

Beginning* beginning = nullptr;

std::string in_words(const std::vector<std::string>& deeds) {
  constexpr std::size_t kMostNamed = 3;
  std::string text;
  for (std::size_t i = 0; i < std::min(deeds.size(), kMostNamed); ++i) text += (i > 0 ? ", " : "") + deeds[i];
  return deeds.size() > kMostNamed ? format("{} and {} more", text, deeds.size() - kMostNamed) : text;
}

}  // namespace

bool is_known_to_load_mpi(char** arguments, char** environment) {
  for (; *environment; ++environment) {
    const std::string_view entry = *environment;
    const std::string_view name = entry.substr(0, entry.find('='));
    if (name == kRestartVariable) return true;
    if (name == kNamingVariable && name != entry && *arguments &&
        last_part(entry.substr(name.size() + 1)) == last_part(*arguments))
      return true;
  }
  return false;
}

void prepare_for_restart(char** arguments, const std::string& ticket) {
  const int programs_errno = errno;
  beginning = new Beginning(arguments, ticket);
  open_journal();
  errno = programs_errno;
}

std::string_view library_before_restart() {
  const char* soname = std::getenv(kLibraryVariable);
  return soname ? soname : "";
}

void finish_restart() {
  const char* variable = std::getenv(kRestartVariable);
  if (!variable) return;
  const int file = std::atoi(variable);
  unsetenv(kRestartVariable);
  unsetenv(kLibraryVariable);
  Transferred transferred;
  constexpr auto kHead = static_cast<off_t>(sizeof transferred.printed);
  transferred.input.resize(std::max(lseek(file, 0, SEEK_END), kHead) - kHead);
  if (pread(file, &transferred.printed, kHead, 0) != kHead ||
      pread(file, transferred.input.data(), transferred.input.size(), kHead) != std::ssize(transferred.input))
    throw InputError(format("the variable {} is emurun's own. Unset it.", kRestartVariable));
  close(file);
  repeat_in_first_rank(std::move(transferred));
}

void restart_as_ranks(const char* function, std::string_view library) {
  // The first thread to come here ends the others.
  if (static std::atomic_flag begun; begun.test_and_set())
    while (true) pause();
  if (!beginning)
    fail(kStatusBadInput,
         format("{} is called before the program's main(), or by a program that emurun did not start.\n"
                "Link the program itself with MPI, and start it with emurun.",
                function));
  const std::string_view name = beginning->name();
  if (!journal_is_open())
    fail(kStatusBadInput, format("{} is called by a forked child of {}, which cannot start again as ranks.\n"
                                 "Call MPI in the process itself, or let the child exec the MPI program.",
                                 function, name));
  if (beginning->has_started_emulation())
    fail(kStatusBadInput,
         format("{} has started an MPI program, as a wrapper does, and now calls {} itself.\n"
                "Keep MPI out of the wrapper, or give that work to a program of its own.",
                name, function));

  const std::string remedy = format("Set {}={} to run it as ranks from its start.", kNamingVariable, name);
  try {
    const Undone undone = undo_journal(beginning->has_started_children());
    if (!undone.lasting.empty())
      notice(
          format("warning: {} was taken for a wrapper until it called {}, and now starts again as ranks. It "
                 "has {}. That is not undone, and so happens once more than under mpiexec. {}",
                 name, function, in_words(undone.lasting), remedy));
    beginning->start_again(undone.transferred, library);
  } catch (const InputError& cause) {
    fail(kStatusBadInput, format("{} calls {}, but cannot start again as ranks: {}.\n{}", name, function,
                                 cause.what(), remedy));
  }
}

}  // namespace emu::shim
