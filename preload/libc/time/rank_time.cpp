// A rank's main thread lives on the engine's clock. Its other threads may not touch the engine, and that
// clock stands still while the main thread waits for them. So each keeps a clock of its own, which moves
// with its CPU time and its sleeps, and is never behind the rank's.
#include "preload/libc/time/rank_time.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "launcher/settings.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/observer.h"
#include "preload/core/per_rank.h"
#include "preload/libc/threads/threads.h"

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
};

std::time_t epoch = kFixedEpoch;
PerRank<std::atomic<Seconds>> rank_slept;
__thread ThreadClock thread_clock __attribute__((tls_model("initial-exec")));

Seconds rank_clock() { return std::atomic_ref(current_process().main.clock).load(std::memory_order_relaxed); }

Seconds read_thread_clock() {
  timespec cpu{};
  EMU_REAL(clock_gettime)(CLOCK_THREAD_CPUTIME_ID, &cpu);
  const Seconds used = to_seconds(cpu) - std::exchange(thread_clock.host_cpu, to_seconds(cpu));
  const Seconds work = simulated_time(1e9 * used);
  thread_clock.worked += work;
  return thread_clock.now = std::max(thread_clock.now + work, rank_clock());
}

Seconds read_seconds(clockid_t clock) {
  if (on_rank_thread()) {
    const Seconds now = read_thread_clock();
    if (!is_cpu_clock(clock)) return now;
    if (clock == CLOCK_THREAD_CPUTIME_ID) return thread_clock.worked;
    return std::max(0.0, now - thread_clock.slept - *rank_slept);
  }
  const EmulatorScope scope;
  const Seconds now = job().read_clock();
  return is_cpu_clock(clock) ? std::max(0.0, now - *rank_slept) : now;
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
  for (Seconds left = duration; left > 0 && rank_clock() < end; left -= kRealNap) nap(left);
  read_thread_clock();
  thread_clock.now = std::max(thread_clock.now, end);
  thread_clock.slept += duration;
}

[[gnu::noinline]] void sleep_on_engine(Seconds duration) {
  *rank_slept += duration;
  const ObservedSleep observed;
  job().sleep(duration);
}

}  // namespace

void start_calendar(ComputeMode compute) {
  if (compute != ComputeMode::Ignore) epoch = EMU_REAL(time)(nullptr);
}

// The negative ones come from clock_getcpuclockid() and pthread_getcpuclockid().
bool is_cpu_clock(clockid_t clock) {
  return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID || clock < 0;
}

timespec read_clock(clockid_t clock) {
  timespec time = to_timespec(read_seconds(clock));
  time.tv_sec += origin_of(clock);
  return time;
}

Seconds time_until(clockid_t clock, const timespec& deadline) {
  const Seconds end = to_seconds({deadline.tv_sec - origin_of(clock), deadline.tv_nsec});
  return std::min(end + kTick - read_seconds(clock), kLongestWait);
}

void sleep_for(Seconds duration) {
  duration = std::clamp(duration, 0.0, kLongestWait);
  if (on_rank_thread()) return sleep_on_thread(duration);
  const EmulatorScope scope;
  // It may be waiting for one of its threads, which needs real time to get anywhere.
  if (has_company()) nap(duration);
  duration > 0 ? sleep_on_engine(duration) : job().yield();
}

Seconds time_slept() { return *rank_slept; }

Seconds time_slept_by(int rank) {
  const std::atomic<Seconds>* slept = rank_slept.find(rank);
  return slept ? slept->load() : 0;
}

void count_real_wait(Seconds duration) {
  if (on_rank_thread()) {
    thread_clock.now += duration;
    thread_clock.slept += duration;
  } else {
    const EmulatorScope scope;
    duration > 0 ? sleep_on_engine(duration) : job().yield();
  }
}

bool has_company() { return on_rank_thread() || rank_has_threads(); }

timespec to_timespec(Seconds duration) {
  const Seconds whole = std::floor(duration);
  return {static_cast<std::time_t>(whole), static_cast<long>((duration - whole) * 1e9)};
}

}  // namespace emu::shim
