// The kernel has one action for each signal. Once a rank sets one, that action is a dispatcher, which finds
// the rank that the signal is for and does what that rank asked. A signal for a rank whose code is not
// running waits until the rank next returns from the emulator.
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <map>
#include <optional>

#include "preload/core/messages.h"
#include "preload/libc/process/outside_signals.h"
#include "preload/libc/process/process.h"
#include "preload/libc/process/state.h"

namespace emu::shim {
namespace {

using Action = struct sigaction;

struct Signals {
  std::map<int, Action> actions;
  std::atomic<std::uint64_t> waiting = 0;
};

PerRank<Signals> signals;
std::array<std::optional<Action>, NSIG> actions_of_process;  // those that the dispatcher replaced

// Reports of stack overflows depend on these.
bool is_reserved(int signal) { return signal == SIGSEGV || signal == SIGBUS; }

bool is_ignored_by_default(int signal) {
  return signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
}

bool is_fault(int signal) {
  return signal == SIGFPE || signal == SIGILL || signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

Action* action_of(int rank, int signal) {
  Signals* state = signals.find(rank);
  if (!state) return nullptr;
  const auto found = state->actions.find(signal);
  return found == state->actions.end() ? nullptr : &found->second;
}

void postpone(Signals& state, int signal) {
  const std::uint64_t bit = std::uint64_t{1} << (signal - 1);
  if (!(state.waiting.fetch_or(bit) & bit)) ++detail::waiting_signals;
}

void call(const Action& action, int signal, siginfo_t* details, void* context) {
  // Both kinds of handler share one field, and one that takes a single argument ignores the others.
  if (action.sa_handler != SIG_IGN) action.sa_sigaction(signal, details, context);
}

void act_on_whole_run(int signal, siginfo_t* details, void* context) {
  const Action action = actions_of_process[signal].value_or(Action{});
  if (action.sa_handler != SIG_DFL) return call(action, signal, details, context);
  if (is_ignored_by_default(signal)) return;
  EMU_REAL(sigaction)(signal, &action, nullptr);
  raise(signal);
}

bool has_sender(const siginfo_t& details) {
  return details.si_code == SI_USER || details.si_code == SI_QUEUE || details.si_signo == SIGCHLD;
}

bool ends_run_from_outside(const siginfo_t& details) {
  const int signal = details.si_signo;
  if (signal != SIGINT && signal != SIGTERM && signal != SIGHUP && signal != SIGQUIT) return false;
  return details.si_code == SI_KERNEL ||
         (has_sender(details) && parent_rank_of(details.si_pid) < 0 && details.si_pid != EMU_REAL(getpid)());
}

void dispatch(int signal, siginfo_t* details, void* context) {
  const int parent = has_sender(*details) ? parent_rank_of(details->si_pid) : -1;
  const bool is_ours = details->si_code == SI_TIMER && signal == SIGURG;  // the watch on memory
  if (is_ours || is_retry_of_ending(*details) || ends_run_from_outside(*details) ||
      (is_fault(signal) && !in_rank()))
    return act_on_whole_run(signal, details, context);

  const int rank = parent >= 0 ? parent : current_rank();
  Action* own = action_of(rank, signal);
  if (!own || own->sa_handler == SIG_DFL) return act_on_whole_run(signal, details, context);
  if (own->sa_handler == SIG_IGN) return;
  if (rank != current_rank() || !in_rank()) return postpone(*signals.find(rank), signal);
  const Action action = *own;
  if (action.sa_flags & SA_RESETHAND) own->sa_handler = SIG_DFL;
  call(action, signal, details, context);
}

int install_dispatcher(int signal, const Action& wanted) {
  Action dispatcher = wanted;
  dispatcher.sa_sigaction = dispatch;
  dispatcher.sa_flags = SA_SIGINFO | (wanted.sa_flags & (SA_RESTART | SA_NODEFER));
  if (wanted.sa_handler == SIG_IGN || wanted.sa_handler == SIG_DFL) dispatcher.sa_flags |= SA_RESTART;
  return EMU_REAL(sigaction)(signal, &dispatcher, nullptr);
}

sighandler_t set_handler(int signal, sighandler_t handler, int flags) {
  Action action{};
  Action previous{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return sigaction(signal, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

struct Mask {
  Mask() { syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &other, sizeof other); }

  // What is blocked and pending must not strike the next rank.
  void leave() {
    std::uint64_t pending = 0;
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    const timespec no_wait{};
    while (pending != 0) {
      siginfo_t details{};
      if (syscall(SYS_rt_sigtimedwait, &pending, &details, &no_wait, sizeof pending) <= 0) break;
      if (is_retry_of_ending(details) || (ends_run_from_outside(details) && end_run_soon(details.si_signo)))
        continue;
      postpone(*signals, details.si_signo);
    }
    enter();
  }

  void enter() { syscall(SYS_rt_sigprocmask, SIG_SETMASK, &other, &other, sizeof other); }

  std::uint64_t other = 0;  // the initial mask while the rank runs, and the rank's meanwhile
};

}  // namespace

void deliver_waiting_signals() {
  end_run_if_signalled();
  Signals* state = signals.find(current_rank());
  if (!state) return;
  for (std::uint64_t waiting = state->waiting.exchange(0); waiting != 0; waiting &= waiting - 1) {
    --detail::waiting_signals;
    raise(std::countr_zero(waiting) + 1);
  }
}

void install_signal_actions() {
  for (int signal = 1; signal < NSIG; ++signal) {
    const Action usual{};
    if (const Action* own = action_of(current_rank(), signal))
      EMU_REAL(sigaction)(signal, own, nullptr);
    else if (Action now{}; EMU_REAL(sigaction)(signal, nullptr, &now) == 0 &&
                           actions_of_process[signal].value_or(now).sa_handler != SIG_IGN)
      EMU_REAL(sigaction)(signal, &usual, nullptr);
  }
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int sigaction(int signal, const Action* action, Action* previous) noexcept {
  if (!in_rank()) return EMU_REAL(sigaction)(signal, action, previous);
  Action installed{};
  if (EMU_REAL(sigaction)(signal, nullptr, &installed) != 0) return -1;
  if (installed.sa_sigaction != dispatch) actions_of_process[signal] = installed;

  Action before{};
  if (const Action* own = action_of(current_rank(), signal))
    before = *own;
  else if (actions_of_process[signal].value_or(installed).sa_handler == SIG_IGN)
    before.sa_handler = SIG_IGN;
  if (action) {
    if (!is_reserved(signal) && install_dispatcher(signal, *action) != 0) return -1;
    signals->actions[signal] = *action;
  }
  if (previous) *previous = before;
  return 0;
}

EMU_EXPORT sighandler_t signal(int signal, sighandler_t handler) noexcept {
  return in_rank() ? set_handler(signal, handler, SA_RESTART) : EMU_REAL(signal)(signal, handler);
}

// What signal() becomes in strict ISO C.
EMU_EXPORT sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  return set_handler(signal, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

EMU_EXPORT int kill(pid_t pid, int signal) noexcept {
  const int rank = in_rank() ? rank_with_pid(pid) : -1;
  if (rank < 0 || signal <= 0 || signal >= NSIG) return EMU_REAL(kill)(pid_for_kernel(pid), signal);
  if (rank == current_rank()) return raise(signal);
  if (const Action* action = action_of(rank, signal); action && action->sa_handler != SIG_DFL) {
    postpone(*signals.find(rank), signal);
    if (in_application()) {
      const EmulatorScope scope;
      job().pause();
      job().stir(rank);
    }
  } else if (!is_ignored_by_default(signal)) {
    fail(kStatusOfSignal + signal, "rank " + std::to_string(current_rank()) + " kills rank " +
                                       std::to_string(rank) + " with signal " + std::to_string(signal) +
                                       ", which ends the run.");
  }
  return 0;
}

EMU_EXPORT int sigprocmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  if (mask && in_application()) swapped_state<Mask>();
  return EMU_REAL(sigprocmask)(how, mask, previous);
}

EMU_EXPORT int pthread_sigmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  if (mask && in_application()) swapped_state<Mask>();
  return EMU_REAL(pthread_sigmask)(how, mask, previous);
}
