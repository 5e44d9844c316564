// A rank's main thread lives on the engine's clock. Its other threads may not touch the engine, and that
// clock stands still while the main thread waits for them. So each keeps a clock of its own, which moves
// with its CPU time and its sleeps, and is never behind the rank's. Once they are adopted, all live on
// the engine's.
#include "preload/libc/time/rank_time.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "launcher/settings.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/observer.h"
#include "preload/core/per_rank.h"
#include "preload/core/process_ids.h"
#include "preload/libc/process/process.h"
#include "preload/libc/threads/adoption.h"
#include "preload/libc/threads/thread_time.h"
#include "preload/libc/threads/threads.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/threads/turns.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {
namespace {

// A repeatable run must not depend on when it is made, so its calendar starts on 2020-01-01.
constexpr std::time_t kFixedEpoch = 1'577'836'800;
// Programs ask for the longest possible sleep to mean "for ever". This is 31 years.
constexpr Seconds kLongestWait = 1e9;
constexpr Seconds kRealNap = 1e-3;
// Rounding must not leave a clock short of the deadline that was waited for.
constexpr Seconds kTick = 1e-9;

struct ThreadClock {
  Seconds now = 0;
  Seconds slept = 0;
  Seconds worked = 0;
  Seconds host_cpu = 0;
  int readings = 0;
  bool is_adopted = false;
};

std::time_t epoch = kFixedEpoch;
__thread ThreadClock thread_clock __attribute__((tls_model("initial-exec")));

Seconds rank_clock() { return std::atomic_ref(current_process().main.clock).load(std::memory_order_relaxed); }

// Its time must pass in step with the others', in case it goes on to call MPI.
void become_actor_if_expected() {
  if (on_rank_thread() && expects_calls_from_threads()) ask_for_adoption();
}

// What its clock would be if it were adopted now.
Seconds time_within_burst() {
  const std::lock_guard lock(this_thread->team->mutex);
  return rank_clock() + simulated_time(static_cast<double>(own_progress()));
}

Seconds read_thread_clock() {
  timespec cpu{};
  EMU_REAL(clock_gettime)(CLOCK_THREAD_CPUTIME_ID, &cpu);
  const Seconds used = to_seconds(cpu) - std::exchange(thread_clock.host_cpu, to_seconds(cpu));
  const Seconds work = simulated_time(1e9 * used);
  thread_clock.worked += work;
  if (expects_calls_from_threads()) return thread_clock.now = std::max(thread_clock.now, time_within_burst());
  return thread_clock.now = std::max(thread_clock.now + work, rank_clock());
}

Seconds read_seconds(clockid_t clock) {
  // It may be waiting for a clock that only an actor's readings move.
  constexpr int kMostReadingsAtStandstill = 1000;
  if (on_rank_thread() && !detail::measuring && ++thread_clock.readings > kMostReadingsAtStandstill)
    become_actor_if_expected();
  if (on_rank_thread()) {
    const Seconds now = read_thread_clock();
    if (!is_cpu_clock(clock)) return now;
    if (clock == CLOCK_THREAD_CPUTIME_ID) return thread_clock.worked;
    return std::max(0.0, now - thread_clock.slept - time_slept_by(current_rank()));
  }
  const EmulatorScope scope;
  const Seconds now = job().read_clock();
  if (!is_cpu_clock(clock)) return now;
  if (clock != CLOCK_THREAD_CPUTIME_ID || !on_adopted_thread())
    return std::max(0.0, now - time_slept_by(current_rank()));
  // It goes on from what the real thread last read.
  const Seconds since = thread_clock.is_adopted ? thread_clock.now : now;
  thread_clock.is_adopted = true;
  thread_clock.now = now;
  return thread_clock.worked += now - since;
}

std::time_t origin_of(clockid_t clock) {
  const bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                           clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
  return is_calendar ? epoch : 0;
}

void nap(Seconds duration) {
  const timespec length = to_timespec(std::min(duration, kRealNap));
  EMU_REAL(nanosleep)(&length, nullptr);
}

// Ending at once would set off every watchdog. Counting naps leaves out the time when other ranks run.
void sleep_on_thread(Seconds duration) {
  const Seconds end = read_thread_clock() + duration;
  for (Seconds left = duration; left > 0 && rank_clock() < end && on_rank_thread(); left -= kRealNap) {
    nap(left);
    become_actor_if_expected();
  }
  if (!on_rank_thread()) return static_cast<void>(sleep_for(end - job().clock()));
  read_thread_clock();
  thread_clock.now = std::max(thread_clock.now, end);
  thread_clock.slept += duration;
}

// The rest of it, if a signal has come.
[[gnu::noinline]] Seconds sleep_on_engine(Seconds duration) {
  if (threads_may_act) let_threads_come_to_rest();
  const ObservedSleep observed;
  if (!on_adopted_thread() && may_get_signals()) return sleep_until_signal(duration);
  if (on_adopted_thread())
    thread_clock.now += duration;
  else
    count_as_slept(duration);
  if (acting_thread) acting_thread->is_sleeping = true;
  if (!acting_thread || !acting_thread->is_cancelled) job().sleep(duration);
  if (acting_thread) acting_thread->is_sleeping = false;
  return 0;
}

Seconds pass_time_on_engine(Seconds duration, bool naps) {
  const unsigned handled = handlers_run();
  Seconds left = duration;
  do {
    const EmulatorScope scope;
    if (naps) nap(duration);
    if (left > 0)
      left = sleep_on_engine(left);
    else
      job().yield();
  } while (left > 0 && handlers_run() == handled);
  if (on_adopted_thread() && duration > 0) pthread_testcancel();
  return left;
}

// The kernel's numbering of CPU clocks: the complement of an ID, a bit for a thread's, and two for the kind.
constexpr int kClockIdShift = 3;
constexpr int kThreadClockBit = 4;
constexpr int kSchedulerClock = 2;

// That whose clock it is, or -1.
int rank_of_clock(clockid_t clock) {
  const pid_t pid = ~(clock >> kClockIdShift);
  return clock >= 0 || (clock & kThreadClockBit) != 0 || pid == 0 ? current_rank() : rank_with_pid(pid);
}

}  // namespace

void start_calendar(ComputeMode compute) {
  if (compute != ComputeMode::Ignore) epoch = EMU_REAL(time)(nullptr);
}

// The negative ones come from clock_getcpuclockid() and pthread_getcpuclockid().
bool is_cpu_clock(clockid_t clock) {
  return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID || clock < 0;
}

bool is_simulated(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC ||
         (is_cpu_clock(clock) ? rank_of_clock(clock) >= 0 : clock_getres(clock, nullptr) == 0);
}

clockid_t cpu_clock_of_rank(int rank) { return ~pid_of_rank(rank) * (1 << kClockIdShift) + kSchedulerClock; }

timespec read_clock(clockid_t clock) {
  if (const int rank = rank_of_clock(clock); rank != current_rank())
    return to_timespec(std::max(0.0, job().process(rank).main.clock - time_slept_by(rank)));
  timespec time = to_timespec(read_seconds(clock));
  time.tv_sec += origin_of(clock);
  return time;
}

Seconds time_until(clockid_t clock, const timespec& deadline) {
  const Seconds end = to_seconds({deadline.tv_sec - origin_of(clock), deadline.tv_nsec});
  return std::min(end + kTick - read_seconds(clock), kLongestWait);
}

Seconds sleep_for(Seconds duration) {
  duration = std::clamp(duration, 0.0, kLongestWait);
  become_actor_if_expected();
  if (on_rank_thread()) {
    sleep_on_thread(duration);
    return 0;
  }
  // It may be waiting for one of its threads, which needs real time to get anywhere.
  return pass_time_on_engine(duration, has_company() && !expects_calls_from_threads());
}

TimedWait::TimedWait(Seconds timeout) : timeout_(timeout) {
  if (timeout > 0) become_actor_if_expected();
  // One of the others may be asleep until an earlier time.
  if (timeout > 0 && in_application() && threads_may_act) {
    const EmulatorScope scope;
    let_threads_come_to_rest();
  }
  meet_other_threads();
  deadline_ = (in_application() ? job().clock() : rank_clock()) + timeout;
  if (!takes_turns() || !acting_thread || timeout <= 0) return;
  acting_thread->deadline = deadline_;
  expect_sleep(true);
}

TimedWait::~TimedWait() {
  if (takes_turns() && acting_thread) acting_thread->deadline = kInfinity;
}

void TimedWait::was_in_vain() const {
  if (on_rank_thread()) {
    thread_clock.now += timeout_;
    thread_clock.slept += timeout_;
  } else if (!takes_turns() || timeout_ <= 0) {
    // Its caller has a timeout to report, so no signal cuts it short.
    for (Seconds left = timeout_; (left = pass_time_on_engine(left, false)) > 0;) continue;
  } else if (deadline_ > job().clock()) {
    pass_time_on_engine(deadline_ - job().clock(), false);
  }
}

bool has_company() { return on_rank_thread() || (!detail::threads_are_actors && rank_has_threads()); }

timespec to_timespec(Seconds duration) {
  const Seconds whole = std::floor(duration);
  return {static_cast<std::time_t>(whole), static_cast<long>((duration - whole) * 1e9)};
}

}  // namespace emu::shim
