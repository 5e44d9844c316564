#include "preload/libc/threads/adoption.h"
#include "preload/core/ranks.h"

#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <tuple>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/libc/threads/lone_ticks.h"
#include "preload/libc/threads/parking.h"
#include "preload/libc/threads/spins.h"
#include "preload/libc/threads/thread_time.h"
#include "preload/libc/threads/threads.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/threads/turns.h"
#include "preload/libc/waits/meetings.h"
#include "preload/libc/waits/waiters.h"

namespace emu::shim {
namespace {

// How long threads may stay busy while the main one waits, before they are adopted.
constexpr Nanoseconds kPatienceWithThreads = 5'000'000;
// The same where it waits for them, and they may be spinning until another rank writes.
constexpr Nanoseconds kPatienceWithAwaitedThreads = 1'000'000'000;
constexpr int kStepsAtAdoption = 4096;

PerRank<std::atomic<bool>> expects_calls;
std::atomic<bool> a_thread_has_called_mpi = false;

void warn_of_limits() {
  if (!settings().record.empty())
    fail(kStatusBadInput, format("the threads of rank {} act on their own, which a recording cannot hold.\n"
                                 "Run it without --record.",
                                 current_rank()));
  if (static bool told = false; std::exchange(told, true)) return;
  if (!settings().trace.empty())
    doubt(
        "threads other than the main ones act on their own here. The trace shows their messages, but not "
        "their calls or their time.");
  if (current_process().main.shares_cores)
    doubt(
        "only the ranks' main threads take turns on the shared cores, so the others are not slowed by that.");
}

// A spin has lasted for as long as the host let it, which says nothing.
Nanoseconds work_within(Nanoseconds unsettled, Nanoseconds most_if_spinning, const ucontext_t* interrupted) {
  if (unsettled <= most_if_spinning || !interrupted) return unsettled;
  const bool spins = look_for_spin(interrupted->uc_mcontext, kStepsAtAdoption).kind == Spin::Kind::Proved;
  return spins ? std::max<Nanoseconds>(most_if_spinning, 0) : unsettled;
}

// Runs on the engine's stack. A thread that joins this one must find it gone.
void give_back(Fiber& fiber) {
  set_thread_pointer(main_thread_pointer);
  RankThread& thread = *std::exchange(acting_thread->thread, nullptr);
  const pid_t id = thread.id;
  thread.context = fiber.context;
  return_stack(thread);
  while (system_call(SYS_tgkill, system_call(SYS_getpid), id, 0) == 0) system_call(SYS_sched_yield);
  release_watchers();
  current_turns().alert_pollers();
}

// On the emulator's side of the main thread, with the others parked. `moment` is how far into the burst the
// adoption falls.
Turns& adopt(Team& team, Nanoseconds moment) {
  warn_of_limits();
  Turns& turns = begin_turns();
  turns.start_of_burst = start_of_burst();
  turns.nanosecond = detail::measuring ? simulated_time(1) : 0;
  for (RankThread& thread : team.threads) {
    const Nanoseconds known = detail::measuring ? thread.progress : 0;
    thread.unsettled = detail::measuring ? update_progress(thread) - known : 0;
    thread.most_if_spinning = moment - known;
    borrow_stack(thread);
    add_to_turns(turns, thread, turns.start_of_burst + turns.nanosecond * static_cast<Seconds>(known));
  }
  team.takes_turns = threads_may_act = true;
  return turns;
}

// For each tick that finds the main thread beside real ones.
bool has_waited_too_long(const FutexWait& wait) {
  static std::tuple<const volatile int*, int, std::uint64_t> last_seen;
  static Nanoseconds since = 0;
  if (!ranks_meet() || rank_count() == 1) return false;
  const std::tuple seen{wait.address, wait.value, departures_from_program()};
  if (std::exchange(last_seen, seen) != seen) since = read_host_clock();
  return wait.address && read_host_clock() - since > kPatienceWithAwaitedThreads;
}

// In the handler, with the main thread stopped in its own code.
void adopt_at_signal(Team& team, ucontext_t& interrupted, const FutexWait& wait, bool is_overdue) {
  const Nanoseconds unsettled = detail::measuring ? set_aside_rest_of_burst() : 0;
  const Nanoseconds known = detail::measuring ? burst_so_far() : 0;
  detail::side = detail::Side::Emulator;
  park_threads();
  const bool all_are_stuck = wait.address && std::ranges::all_of(team.threads, [](const RankThread& thread) {
                               return thread.wait.address && !thread.wait.is_over();
                             });
  const auto asker = std::ranges::find_if(team.threads, &RankThread::wants_adoption);
  Nanoseconds work = unsettled;
  // The main thread may have been waiting for one of libc's own locks, and hold another.
  if (wait.is_over() || (asker == team.threads.end() && !all_are_stuck && !is_overdue)) {
    resume_threads();
  } else {
    unblock_signals_of(interrupted);
    const Nanoseconds moment = asker != team.threads.end() && detail::measuring ? asker->progress : known;
    work = work_within(unsettled, moment - known, &interrupted);
    adopt(team, moment);
  }
  if (detail::measuring) {
    lengthen_burst(work, false);
    detail::restart_burst();
  }
  detail::side = detail::Side::Application;
  if (!team.takes_turns) return;
  const EmulatorScope scope;
  if (is_overdue)
    doubt_once(
        "a rank has waited long for one of its threads. If that was polling memory until another rank wrote, "
        "it may have gone on up to 1 s too late.");
  current_turns().keep_pace();
  expect_sleep(true);
}

enum class Activity { Busy, AwaitsThread, AwaitsOther };

Activity activity_of(const RankThread& thread) {
  if (const FutexWait wait = thread.wait;
      thread.state == RankThread::Dormant && wait.address && !wait.is_over())
    return Activity::AwaitsThread;
  if (thread.state == RankThread::Starting) return Activity::Busy;
  // The number of the system call that it is in, and the arguments.
  const std::string call = read_about(thread, "syscall");
  if (call.empty()) return is_runnable(thread) ? Activity::Busy : Activity::AwaitsThread;
  long number = -1;
  unsigned long timeout = 0;
  if (std::sscanf(call.c_str(), "%ld %*x %*x %*x %lx", &number, &timeout) != 2) return Activity::Busy;
  return number == SYS_futex && timeout == 0 ? Activity::AwaitsThread : Activity::AwaitsOther;
}

// Looks at the threads again and again.
class RestWatcher {
 public:
  explicit RestWatcher(Team& team) : team_(team) {}

  enum class Verdict { AtRest, NotYet, Restless };

  Verdict look() {
    const std::lock_guard lock(team_.mutex);
    if (std::ranges::any_of(team_.threads, &RankThread::wants_adoption)) return Verdict::Restless;
    // One may be woken after it was looked at, by one that is asleep again when its own turn comes.
    const Nanoseconds cpu_before = cpu_of_those_not_yielding();
    bool all_rest = true, any_awaits_other = false;
    for (RankThread& thread : team_.threads) {
      const Activity activity = is_yielding(thread) ? Activity::AwaitsThread : activity_of(thread);
      all_rest &= activity == Activity::AwaitsThread;
      any_awaits_other |= activity == Activity::AwaitsOther;
    }
    const Nanoseconds cpu = cpu_of_those_not_yielding();
    if (all_rest && cpu == cpu_before) return Verdict::AtRest;
    if (looks_++ == 0) first_cpu_ = cpu;
    for (RankThread& thread : team_.threads) thread.yields_seen = thread.yields;
    const bool is_late = any_awaits_other && read_host_clock() - began_ > kPatienceWithThreads;
    return is_late || cpu - first_cpu_ > kPatienceWithThreads * std::ssize(team_.threads) ? Verdict::Restless
                                                                                          : Verdict::NotYet;
  }

 private:
  // The idle workers of LLVM's OpenMP do that for a long time before they sleep.
  bool is_yielding(const RankThread& thread) const {
    return looks_ > 0 && thread.yields > thread.yields_seen + 1;
  }

  Nanoseconds cpu_of_those_not_yielding() const {
    Nanoseconds sum = 0;
    for (const RankThread& thread : team_.threads)
      if (thread.state != RankThread::Starting && !is_yielding(thread)) sum += cpu_time_of(thread);
    return sum;
  }

  Team& team_;
  Nanoseconds began_ = read_host_clock();
  Nanoseconds first_cpu_ = 0;
  int looks_ = 0;
};

void adopt_within_call(Team& team) {
  park_threads();
  const auto asker = std::ranges::find_if(team.threads, &RankThread::wants_adoption);
  adopt(team, asker != team.threads.end() && detail::measuring ? asker->progress : 0).keep_pace();
}

void rest_or_adopt() {
  Team* team = teams.find(current_rank());
  if (!team || team->takes_turns || &current_actor() != &current_process().main) return;
  constexpr timespec kWhile{0, 20'000};
  RestWatcher watcher(*team);
  for (;;) {
    const RestWatcher::Verdict verdict = watcher.look();
    if (verdict == RestWatcher::Verdict::AtRest) return;
    if (verdict == RestWatcher::Verdict::Restless) return adopt_within_call(*team);
    system_call(SYS_nanosleep, reinterpret_cast<long>(&kWhile));
  }
}

}  // namespace

void expect_calls_from_threads() {
  *expects_calls = true;
  threads_may_act |= rank_has_threads();
}

bool expects_calls_from_threads() {
  const std::atomic<bool>* expects = expects_calls.find(current_rank());
  return expects && *expects;
}

void ask_for_adoption() {
  RankThread& thread = *this_thread;
  const int programs_errno = errno;
  {
    const std::lock_guard lock(thread.team->mutex);
    own_progress();
    thread.wants_adoption = true;
  }
  park_until_adopted();
  errno = programs_errno;
}

void become_actor_for_mpi() {
  a_thread_has_called_mpi = true;
  ask_for_adoption();
}

void let_threads_come_to_rest() {
  if (expects_calls_from_threads()) rest_or_adopt();
}

void settle_threads() { rest_or_adopt(); }

void before_starting_thread(Team& team) {
  if (team.takes_turns || !expects_calls_from_threads()) return;
  threads_may_act = true;
  if (!a_thread_has_called_mpi || !in_application() || &current_actor() != &current_process().main) return;
  const EmulatorScope scope;
  adopt_within_call(team);
}

void adopt_new_thread(RankThread& thread) {
  const EmulatorScope scope;
  borrow_stack(thread);
  add_to_turns(static_cast<Turns&>(*current_process().main.threads), thread, job().clock());
}

void on_signal_to_simulator(ucontext_t& interrupted, const Interruption& found) {
  if (on_tick(interrupted) || look_in_on_rank(interrupted)) return;
  if (!in_application() || !found.can_stop || TeamMutex::is_held) return;
  Team* team = teams.find(current_rank());
  if (!team || team->takes_turns || &current_actor() != &current_process().main) return;
  const int programs_errno = errno;
  const bool is_wanted = [&] {
    const std::lock_guard lock(team->mutex);
    if (std::ranges::any_of(team->threads, &RankThread::wants_adoption)) return true;
    const auto awaits_thread = [](const RankThread& thread) {
      return activity_of(thread) == Activity::AwaitsThread;
    };
    // Real threads that wait for each other in vain are adopted too, which gets them reported.
    return found.wait.address && std::ranges::all_of(team->threads, awaits_thread);
  }();
  const bool is_overdue = has_waited_too_long(found.wait) && !is_wanted;
  if (is_wanted || is_overdue) adopt_at_signal(*team, interrupted, found.wait, is_overdue);
  errno = programs_errno;
}

void begin_acting(RankThread& thread, ucontext_t* interrupted) {
  const int programs_errno = errno;
  mpi::Actor& actor = current_actor();
  actor.stack = thread.stack;
  actor.on_finish = give_back;
  const Nanoseconds work = work_within(thread.unsettled, thread.most_if_spinning, interrupted);
  actor.clock += current_turns().nanosecond * static_cast<Seconds>(work);
  current_turns().keep_pace();
  actor.is_outside = false;
  if (interrupted) {
    // The return from the handler would give the simulator's thread those of the real one.
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, reinterpret_cast<long>(&interrupted->uc_sigmask),
                sizeof(unsigned long));
    system_call(SYS_sigaltstack, 0, reinterpret_cast<long>(&interrupted->uc_stack));
    expect_sleep(true);
  }
  detail::return_to_program();
  errno = programs_errno;
  detail::side = detail::Side::Application;
}

void stop_acting() {
  detail::side = detail::Side::Emulator;
  detail::leave_program(nullptr);
  mpi::Actor& actor = current_actor();
  if (actor.polling) job().stir(current_rank());
  std::erase(current_turns().actors, &actor);
  job().engine.give_back_current();
  detail::side = detail::Side::Outside;
  detail::on_adopted_thread = detail::on_simulator_thread = false;
}

void end_adopted_threads() {
  auto& turns = static_cast<Turns&>(*current_process().main.threads);
  const Seconds end = job().clock();
  forget_waiters_of_rank();
  for (ActingThread& member : turns.members) {
    member.actor->on_finish = nullptr;
    if (member.actor == &current_actor() || member.actor->finished) continue;
    job().engine.abandon(*member.actor);
    member.actor->clock = end;
    // The simulator may still point into the stacks of the others, so those sleep on.
    const bool is_waiting = std::exchange(member.watch, nullptr) || member.is_sleeping;
    if (member.thread && is_waiting) end_lender(*std::exchange(member.thread, nullptr));
  }
  turns.watchers.clear();
  turns.resumes();
}

}  // namespace emu::shim
