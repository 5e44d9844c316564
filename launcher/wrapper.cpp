#include "launcher/wrapper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "launcher/descendants.h"
#include "launcher/gathering.h"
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

// A shell does not pass these on, so like mpiexec we signal all that the wrappers have started.
void forward(int signal, const Gathering& gathering) {
  std::vector<pid_t> targets = gathering.wrappers();
  if (ends_run(signal)) std::ranges::copy(descendants(), std::back_inserter(targets));
  std::set<pid_t> signalled;
  for (const pid_t target : targets)
    if (signalled.insert(target).second) kill(target, signal);
}

// A shell dies at once, while the program still writes its results. Whoever waits for us expects those to be
// there, so after a signal we also wait for the processes that handle it.
void wait_and_forward(Gathering& gathering, const sigset_t& signals) {
  constexpr int kMillisecondsBetweenLooks = 100;
  const int arrivals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
  int ending = 0;
  while (true) {
    for (signalfd_siginfo signal; read(arrivals, &signal, sizeof signal) > 0;) {
      const auto number = static_cast<int>(signal.ssi_signo);
      if (number == SIGCHLD) continue;
      if (ends_run(number)) {
        ending = number;
        gathering.give_up();
      }
      // Keys reach the whole group, but a hang-up only the session's leader.
      if (signal.ssi_code != SI_KERNEL || number == SIGHUP) forward(number, gathering);
    }
    gathering.serve();
    const auto handles_ending = [&](pid_t process) { return catches(process, ending); };
    if (gathering.is_over() && (ending == 0 || std::ranges::none_of(descendants(), handles_ending))) return;
    std::vector<pollfd> wanted = gathering.descriptors();
    wanted.push_back({arrivals, POLLIN, 0});
    poll(wanted.data(), wanted.size(),
         gathering.is_over() ? kMillisecondsBetweenLooks : gathering.patience());
  }
}

// In the child.
void enter_rank(int rank, const RankVariables& variables, bool is_one_of_several, const std::string& name) {
  for (const std::string& variable : variables.of(rank)) putenv(strdup(variable.c_str()));
  if (is_one_of_several) setenv(kWrappedRankVariable, std::to_string(rank).c_str(), 1);
  if (!name.empty()) setenv(kNamingVariable, name.c_str(), 1);
  if (rank != 0) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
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

WrapperEnding supervise_wrapper(int ranks, const RankVariables& variables,
                                const std::function<void(const std::string&)>& prepare,
                                const std::function<void()>& start) {
  const std::string ticket = make_ticket();
  sigset_t signals, usual;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&signals, signal);
  sigprocmask(SIG_BLOCK, &signals, &usual);
  std::signal(SIGCHLD, SIG_DFL);     // if it is ignored, the child's status is lost
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // the program stays our descendant if the wrapper dies first

  // Each rank's wrapper may need some.
  rlimit usual_limit{};
  getrlimit(RLIMIT_NOFILE, &usual_limit);
  const rlimit highest_limit{usual_limit.rlim_max, usual_limit.rlim_max};

  const auto start_rank = [&](int rank, const std::string& name) {
    const pid_t child = fork();
    if (child < 0)
      throw InputError(format("cannot fork: {}. Check ulimit -u{}.", std::strerror(errno),
                              rank > 0 ? ", or add --wrapper once" : ""));
    if (child > 0) return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &usual, nullptr);
    enter_rank(rank, variables, ranks > 1, name);
    setrlimit(RLIMIT_NOFILE, &usual_limit);
    try {
      start();
    } catch (const InputError&) {
      if (rank == 0) throw;
    }
    _exit(127);
  };
  std::optional<Gathering> gathering;
  try {
    prepare(ticket);
    setrlimit(RLIMIT_NOFILE, &highest_limit);
    gathering.emplace(ticket, ranks, start_rank);
    gathering->start_first();
  } catch (...) {
    unlink(ticket.c_str());  // the error says it all
    throw;
  }
  wait_and_forward(*gathering, signals);
  const int status = gathering->status();
  const bool emulated = unlink(ticket.c_str()) != 0;
  const bool refused = rmdir(refusal_mark_of(ticket).c_str()) == 0 || gathering->has_refused();
  if (WIFSIGNALED(status)) die_of(WTERMSIG(status));
  return {WEXITSTATUS(status), emulated, refused};
}

}  // namespace emu
