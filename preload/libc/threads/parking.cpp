// Before a rank is switched out, each of its threads gets a signal, whose handler waits until the rank is
// back. A thread that is in no place to stop refuses, and is asked again.
//
// One that waits for a futex inside libc may be waiting for one of libc's own locks while it holds another.
// So once all have stopped, any whose wait is over is let go and asked again. What is then still awaited is
// held by the rank's own code.
//
// OpenMP's idle workers would cost two signals at every switch. So they do their waiting inside the handler,
// where they are known to be harmless, and are not disturbed again until they get work.
#include "preload/libc/threads/parking.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"
#include "preload/libc/threads/adoption.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/thread_time.h"

extern "C" int __libc_allocate_rtsig(int lowest);

namespace emu::shim {
namespace {

using enum RankThread::State;

constexpr timespec kShortWhile{0, 20'000};
constexpr timespec kLongWhile{0, 1'000'000};
constexpr int kRefusalsBeforeInsisting = 100;
constexpr int kRoundsBeforeNotice = 100'000;
constexpr int kCancelSignal = 32;  // glibc's own, which sigaddset() refuses

struct Abort {
  int status;
  std::string_view message;
};

long process_id = 0;  // also that of the simulator's thread
std::atomic<const Abort*> wanted_abort = nullptr;

long wait_on(const volatile void* word, int value, const timespec* timeout = nullptr) {
  return system_call(SYS_futex, reinterpret_cast<long>(word), FUTEX_WAIT_PRIVATE, value,
                     reinterpret_cast<long>(timeout));
}

void wake(const volatile void* word) {
  system_call(SYS_futex, reinterpret_cast<long>(word), FUTEX_WAKE_PRIVATE, INT_MAX);
}

void pause_for(const timespec& duration) { system_call(SYS_nanosleep, reinterpret_cast<long>(&duration)); }

void announce(RankThread& thread, RankThread::State state) {
  thread.state = state;
  wake(&thread.state);
}

bool change(RankThread& thread, RankThread::State from, RankThread::State to) {
  return thread.state.compare_exchange_strong(from, to);
}

void abort_if_wanted() {
  if (const Abort* wanted = wanted_abort.exchange(nullptr)) abort_run(wanted->status, wanted->message);
}

void end_if_doomed(RankThread& thread) {
  if (thread.state != Doomed) return;
  announce(thread, Gone);
  system_call(SYS_exit);
}

void stay_parked(RankThread& thread) {
  while (thread.state == Parked) wait_on(&thread.state, Parked);
  end_if_doomed(thread);
}

unsigned long set_signal_mask(unsigned long mask) {
  unsigned long previous = 0;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, reinterpret_cast<long>(&mask),
              reinterpret_cast<long>(&previous), sizeof mask);
  return previous;
}

// It must leave the thread-local variables alone, errno among them: they are in use on the simulator's
// thread.
SavedContext sleep_while_lending(void* record) {
  RankThread& thread = *static_cast<RankThread*>(record);
  announce(thread, Lending);
  while (thread.state == Lending) wait_on(&thread.state, Lending);
  end_if_doomed(thread);
  return thread.context;
}

// Returns on the simulator's thread.
void lend_stack(RankThread& thread, ucontext_t* interrupted = nullptr) {
  set_signal_mask(~0UL);
  thread.pointer = thread_pointer();
  detail::side = detail::Side::Emulator;
  detail::on_rank_thread = false;
  detail::on_adopted_thread = detail::on_simulator_thread = true;
  SavedContext aside = make_context(thread.stack_while_lending, nullptr, nullptr);
  emu_switch_context(&thread, sleep_while_lending, &thread.context, &aside);
  begin_acting(thread, interrupted);
}

void lie_dormant(RankThread& thread, mcontext_t& context) {
  thread.counted_since_dormant = false;
  announce(thread, Dormant);
  complete_system_call(context, wait_on(thread.wait.address, thread.wait.value));
  thread.wait = {};
  while (thread.state != Doomed && thread.state != Adopted && !change(thread, DormantAway, Parked))
    if (change(thread, Dormant, Running)) return;
  stay_parked(thread);
}

void on_parking_signal(int, siginfo_t*, void* saved) {
  ucontext_t& interrupted = *static_cast<ucontext_t*>(saved);
  mcontext_t& context = interrupted.uc_mcontext;
  RankThread* thread = on_simulator_thread() ? nullptr : this_thread;
  const Interruption found = examine(context, thread && thread->refusals >= kRefusalsBeforeInsisting);
  hide_interruption(context);
  if (in_application() && found.can_stop) abort_if_wanted();
  if (on_simulator_thread()) return on_signal_to_simulator(interrupted, found);
  if (!thread || thread->state != Asked) return;

  // What it was about to do with its team may be wrong by the time it goes on.
  if (!found.can_stop || TeamMutex::is_held) {
    ++thread->refusals;
    return announce(*thread, Running);
  }
  thread->wait = found.wait;
  if (found.is_idle_worker) {
    lie_dormant(*thread, context);
  } else {
    announce(*thread, Parked);
    stay_parked(*thread);
  }
  if (thread->state == Adopted) lend_stack(*thread, &interrupted);
}

bool is_stopped(RankThread& thread) {
  return change(thread, Dormant, DormantAway) || thread.state == DormantAway || thread.state == Parked;
}

// True if all had already stopped for good.
bool ask_to_park(Team& team) {
  const std::lock_guard lock(team.mutex);
  bool all_stopped = true;
  for (RankThread& thread : team.threads) {
    if (is_stopped(thread)) continue;
    all_stopped = false;
    if (!change(thread, Running, Asked)) continue;
    allow_for_parking(thread);
    system_call(SYS_tgkill, process_id, thread.id, parking_signal);
  }
  for (RankThread& thread : team.threads)
    if (thread.state == Asked) wait_on(&thread.state, Asked, &kLongWhile);
  if (!all_stopped && !std::ranges::all_of(team.threads, is_stopped)) return false;

  all_stopped = true;
  for (RankThread& thread : team.threads) {
    if (thread.state != Parked || !thread.wait.is_over()) continue;
    announce(thread, Running);
    all_stopped = false;
  }
  return all_stopped;
}

void park(int rank) {
  Team* team = teams.find(rank);
  if (!team || team->takes_turns) return;
  for (int round = 1; !ask_to_park(*team); ++round) {
    abort_if_wanted();
    if (round == kRoundsBeforeNotice)
      notice(format(
          "still waiting for a thread of rank {} to return from libc or BLAS, or to unblock signal {}.", rank,
          parking_signal));
    pause_for(kShortWhile);
  }
  abort_if_wanted();
}

void resume(int rank) {
  Team* team = teams.find(rank);
  if (!team || team->takes_turns) return;
  const std::lock_guard lock(team->mutex);
  for (RankThread& thread : team->threads) {
    thread.refusals = 0;
    if (!change(thread, DormantAway, Dormant)) announce(thread, Running);
  }
}

// Returns once the stopped thread has acted on the order.
void give_order(RankThread& thread, RankThread::State order) {
  const volatile int* awaited = thread.wait.address;
  const bool dormant = thread.state.exchange(order) == DormantAway;
  // It may not have begun to wait yet.
  while (thread.state == order) {
    wake(dormant && awaited ? awaited : static_cast<const volatile void*>(&thread.state));
    wait_on(&thread.state, order, &kLongWhile);
  }
}

void end(RankThread& thread) {
  give_order(thread, Doomed);
  EMU_REAL(pthread_join)(thread.handle, nullptr);
}

// All of ours were taken from the top of that range.
bool is_hidden(int signal) { return signal > SIGRTMAX && signal < NSIG && in_rank(); }

}  // namespace

// This also takes it out of the range from SIGRTMIN to SIGRTMAX.
void catch_parking_signal() {
  parking_signal = __libc_allocate_rtsig(0);
  process_id = system_call(SYS_getpid);
  struct sigaction action {};
  action.sa_sigaction = on_parking_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  // Nothing of the rank's may run on top of a parked thread.
  EMU_REAL(sigfillset)(&action.sa_mask);
  action.sa_mask.__val[0] |= 1UL << (kCancelSignal - 1);
  EMU_REAL(sigaction)(parking_signal, &action, nullptr);
}

void start_parking() { add_switch_hook({park, resume, true}); }

void await_adoption(RankThread& thread) {
  thread.id = static_cast<pid_t>(system_call(SYS_gettid));
  while (thread.state == Starting) wait_on(&thread.state, Starting);
  lend_stack(thread);
}

void accept_parking(RankThread& thread) {
  const unsigned long mask = 1UL << (parking_signal - 1);
  system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, reinterpret_cast<long>(&mask), 0, sizeof mask);
  thread.id = static_cast<pid_t>(system_call(SYS_gettid));
  thread.state = Running;
}

void park_if_wanted() {
  RankThread& thread = *this_thread;
  if (thread.refusals == 0) return;
  const unsigned long usual = set_signal_mask(~0UL);
  thread.wait = {};
  // Having been refused, the simulator goes on asking until this thread has stopped.
  if (thread.refusals > 0 && (change(thread, Running, Parked) || change(thread, Asked, Parked))) {
    wake(&thread.state);
    stay_parked(thread);
  }
  thread.state == Adopted ? lend_stack(thread) : static_cast<void>(set_signal_mask(usual));
}

void park_threads() { park(current_rank()); }
void resume_threads() { resume(current_rank()); }

// The simulator's thread may be where it cannot stop, so it is asked again and again.
void park_until_adopted() {
  constexpr timespec kWhile{0, 200'000};
  RankThread& thread = *this_thread;
  set_signal_mask(~0UL);
  thread.wait = {};
  while (thread.state != Adopted) {
    end_if_doomed(thread);
    if (change(thread, Running, Parked) || change(thread, Asked, Parked)) wake(&thread.state);
    if (teams.find(current_rank()) == thread.team)
      system_call(SYS_tgkill, process_id, process_id, parking_signal);
    wait_on(&thread.state, Parked, &kWhile);
  }
  lend_stack(thread);
}

void borrow_stack(RankThread& thread) {
  constexpr std::size_t kStackToSleepOn = 4096;
  thread.stack_while_lending.resize(kStackToSleepOn);
  pthread_attr_t attributes;
  void* bottom = nullptr;
  std::size_t size = 0;
  if (pthread_getattr_np(thread.handle, &attributes) == 0) {
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
  }
  thread.stack = {static_cast<std::byte*>(bottom), size};
  give_order(thread, Adopted);
}

void return_stack(RankThread& thread) { announce(thread, Returned); }

void end_lender(RankThread& thread) { end(thread); }

void end_threads() {
  Team* team = teams.find(current_rank());
  if (!team || system_call(SYS_getpid) != process_id) return;  // a forked child has none of them
  if (team->takes_turns) return end_adopted_threads();
  park(current_rank());
  for (RankThread& thread : team->threads) end(thread);
  team->threads.clear();
}

void abort_from_thread(int status, std::string_view message) {
  const Abort wanted{status, message};
  static std::atomic_flag taken;
  if (!taken.test_and_set()) wanted_abort = &wanted;
  while (true) {
    system_call(SYS_tgkill, process_id, process_id, parking_signal);
    pause_for(kLongWhile);
  }
}

}  // namespace emu::shim

using namespace emu::shim;

// A signal that gets into no set can be neither blocked nor taken by sigwait().
EMU_EXPORT int sigfillset(sigset_t* set) noexcept {
  const int result = EMU_REAL(sigfillset)(set);
  for (int signal = SIGRTMAX + 1; result == 0 && is_hidden(signal); ++signal) sigdelset(set, signal);
  return result;
}

EMU_EXPORT int sigaddset(sigset_t* set, int signal) noexcept {
  return is_hidden(signal) ? 0 : EMU_REAL(sigaddset)(set, signal);
}
