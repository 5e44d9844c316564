#include "launcher/wrapper.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "launcher/descendants.h"
#include "libemu/base/error.h"
#include "libemu/base/format.h"

namespace emu {
namespace {

std::string make_ticket() {
  const char* folder = std::getenv("TMPDIR");
  std::string path = std::filesystem::absolute(folder && *folder ? folder : "/tmp") / "emurun-XXXXXX";
  const int file = mkstemp(path.data());
  if (file < 0)
    throw InputError(
        format("cannot create {}: {}. Set TMPDIR to a writable folder.", path, std::strerror(errno)));
  close(file);
  return path;
}

bool catches(pid_t process, int signal) {
  std::ifstream status(format("/proc/{}/status", process));
  for (std::string word; status >> word;)
    if (std::uint64_t mask = 0; word == "SigCgt:" && status >> std::hex >> mask)
      return mask >> (signal - 1) & 1;
  return false;
}

bool ends_run(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGHUP; }

// A shell does not pass these on, so like mpiexec we signal all that the wrapper has started.
void forward(int signal, pid_t child) {
  const std::vector<pid_t> others = ends_run(signal) ? descendants() : std::vector<pid_t>();
  if (child != 0) kill(child, signal);
  for (const pid_t other : others)
    if (other != child) kill(other, signal);
}

// A shell dies at once, while the program still writes its results. Whoever waits for us expects those to be
// there, so after a signal we also wait for the processes that handle it.
int wait_and_forward(pid_t child, const sigset_t& signals) {
  constexpr timespec kBetweenLooks{0, 100'000'000};
  int status = 0;
  int ending = 0;
  while (true) {
    int reported = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &reported, WNOHANG)) > 0;)
      if (ended == child) {
        status = reported;
        child = 0;
      }
    constexpr timespec kNoWait{};
    const bool is_over =
        child == 0 && (ending == 0 || std::ranges::none_of(descendants(), [&](pid_t process) {
                         return catches(process, ending);
                       }));
    siginfo_t signal;
    if (sigtimedwait(&signals, &signal, is_over ? &kNoWait : child == 0 ? &kBetweenLooks : nullptr) < 0) {
      if (is_over) return status;
    } else if (signal.si_signo != SIGCHLD) {
      if (ends_run(signal.si_signo)) ending = signal.si_signo;
      // Keys reach the whole group, but a hang-up only the session's leader.
      if (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP) forward(signal.si_signo, child);
    }
  }
}

[[noreturn]] void die_of(int signal) {
  const rlimit no_core{};  // ours would replace the child's
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  _exit(128 + signal);
}

}  // namespace

WrapperEnding supervise_wrapper(const std::function<void(const std::string&)>& prepare,
                                const std::function<void()>& start) {
  const std::string ticket = make_ticket();
  sigset_t signals, usual;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &usual);
  std::signal(SIGCHLD, SIG_DFL);     // if it is ignored, the child's status is lost
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // the program stays our descendant if the wrapper dies first

  pid_t child = 0;
  try {
    prepare(ticket);
    child = fork();
    if (child < 0) throw InputError(format("cannot fork: {}. Check ulimit -u.", std::strerror(errno)));
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      sigprocmask(SIG_SETMASK, &usual, nullptr);
      start();
    }
  } catch (...) {
    unlink(ticket.c_str());  // the error says it all
    throw;
  }
  const int status = wait_and_forward(child, signals);
  const bool emulated = unlink(ticket.c_str()) != 0;
  const bool refused = rmdir(refusal_mark_of(ticket).c_str()) == 0;
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  return {WEXITSTATUS(status), emulated, refused};
}

}  // namespace emu
