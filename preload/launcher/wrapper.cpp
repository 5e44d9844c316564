#include "preload/launcher/wrapper.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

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

int wait_and_forward(pid_t child, const sigset_t& signals) {
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal;
    // What the terminal sends has reached the child already.
    if (sigwaitinfo(&signals, &signal) > 0 && signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL)
      kill(child, signal.si_signo);
  }
  return status;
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

WrapperEnding supervise_wrapper(const std::function<void(const std::string&)>& start) {
  const std::string ticket = make_ticket();
  sigset_t signals, usual;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &usual);
  std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, the child's status is lost

  const pid_t child = fork();
  if (child <= 0) {
    try {
      if (child < 0) throw InputError(format("cannot fork: {}. Check ulimit -u.", std::strerror(errno)));
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      sigprocmask(SIG_SETMASK, &usual, nullptr);
      start(ticket);
    } catch (...) {
      unlink(ticket.c_str());  // the error says it all
      throw;
    }
  }
  const int status = wait_and_forward(child, signals);
  const bool emulated = unlink(ticket.c_str()) != 0;
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  return {WEXITSTATUS(status), emulated};
}

}  // namespace emu
