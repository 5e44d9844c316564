// The kernel has one action for each signal. Once a rank sets one, that action is a dispatcher, which finds
// the rank that the signal is for and does what that rank asked. A signal for a rank whose code is not
// running waits until the rank next returns from the emulator.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <map>
#include <optional>
#include <vector>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/core/signal_names.h"
#include "preload/core/system_call.h"
#include "preload/libc/process/outside_signals.h"
#include "preload/libc/process/process.h"
#include "preload/libc/process/state.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {
namespace {

using Action = struct sigaction;

struct Signals {
  std::map<int, Action> actions;
  std::atomic<std::uint64_t> waiting = 0;
  std::vector<siginfo_t> from_timers;  // they wait too
  std::uint64_t blocked = 0;
  unsigned handlers_run = 0;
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

std::uint64_t bit_of(int signal) { return std::uint64_t{1} << (signal - 1); }

void postpone(Signals& state, int signal) {
  if (!(state.waiting.fetch_or(bit_of(signal)) & bit_of(signal))) ++detail::waiting_signals;
}

bool is_fatal_to(int rank, int signal) {
  const Signals* state = signals.find(rank);
  if (state && (state->blocked & bit_of(signal)) != 0) return false;
  const Action* action = action_of(rank, signal);
  return (!action || action->sa_handler == SIG_DFL) && !is_ignored_by_default(signal);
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
  ++signals->handlers_run;
  if (action.sa_flags & SA_ONSTACK) {
    const auto handle = [=] { call(action, signal, details, context); };
    return on_signal_stack(std::ref(handle));
  }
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
      details.si_code == SI_TIMER ? static_cast<void>(send_from_timer(details))
                                  : postpone(*signals, details.si_signo);
    }
    enter();
  }

  void enter() { syscall(SYS_rt_sigprocmask, SIG_SETMASK, &other, &other, sizeof other); }

  std::uint64_t other = 0;  // the initial mask while the rank runs, and the rank's meanwhile
};

// `change` is the real call.
int change_mask(const sigset_t* mask, auto change) {
  if (!mask || !in_application()) return change();
  swapped_state<Mask>();
  const int result = change();
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, as_word(&signals->blocked), sizeof signals->blocked);
  return result;
}

}  // namespace

bool may_get_signals() { return signals.find(current_rank()) != nullptr; }

void expect_signals() { *signals; }

unsigned handlers_run() { return may_get_signals() ? signals->handlers_run : 0; }

bool send_from_timer(const siginfo_t& details) {
  const auto is_alike = [&](const siginfo_t& other) { return other.si_timerid == details.si_timerid; };
  if (std::ranges::any_of(signals->from_timers, is_alike)) return false;
  signals->from_timers.push_back(details);
  ++detail::waiting_signals;
  return true;
}

std::optional<bool> waiting_signal_interrupts() {
  if (detail::waiting_signals == 0) return {};
  end_run_if_signalled();
  const Signals* state = signals.find(current_rank());
  std::uint64_t waiting = state ? state->waiting.load() : 0;
  for (std::size_t i = 0; state && i < state->from_timers.size(); ++i)
    waiting |= bit_of(state->from_timers[i].si_signo);
  if (waiting == 0) return {};
  for (waiting &= ~state->blocked; waiting != 0; waiting &= waiting - 1)
    if (const Action* action = action_of(current_rank(), std::countr_zero(waiting) + 1);
        action && action->sa_handler != SIG_IGN && action->sa_handler != SIG_DFL &&
        !(action->sa_flags & SA_RESTART))
      return true;
  return false;
}

void deliver_waiting_signals() {
  end_run_if_signalled();
  Signals* state = signals.find(current_rank());
  if (!state) return;
  for (std::uint64_t waiting = state->waiting.exchange(0); waiting != 0; waiting &= waiting - 1) {
    --detail::waiting_signals;
    raise(std::countr_zero(waiting) + 1);
  }
  // A handler may never return.
  while (!state->from_timers.empty()) {
    const siginfo_t details = state->from_timers.front();
    state->from_timers.erase(state->from_timers.begin());
    --detail::waiting_signals;
    if (is_fatal_to(current_rank(), details.si_signo))
      abort_run(kStatusOfSignal + details.si_signo,
                format("a timer of rank {} sends it SIG{}, for which it has no handler. That ends the run.",
                       current_rank(), name_of_signal(details.si_signo)));
    system_call(SYS_rt_tgsigqueueinfo, emulator_pid(), emulator_pid(), details.si_signo, as_word(&details));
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
  let_world_catch_up();
  if (is_fatal_to(rank, signal))
    fail(kStatusOfSignal + signal, emu::format("rank {} kills rank {} with signal {}, which ends the run.",
                                               current_rank(), rank, signal));
  if (Signals* state = signals.find(rank)) postpone(*state, signal);
  if (in_application()) {
    const EmulatorScope scope;
    interrupt_wait_of(rank);
  }
  return 0;
}

EMU_EXPORT int sigprocmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  return change_mask(mask, [=] { return EMU_REAL(sigprocmask)(how, mask, previous); });
}

EMU_EXPORT int pthread_sigmask(int how, const sigset_t* mask, sigset_t* previous) noexcept {
  return change_mask(mask, [=] { return EMU_REAL(pthread_sigmask)(how, mask, previous); });
}
