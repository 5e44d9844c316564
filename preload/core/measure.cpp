// Bursts between calls can be a few dozen nanoseconds long, and the thread's CPU clock takes a system call to
// read. So bursts are timed on the monotonic clock, less the cost of reading it; and the CPU clock is only
// consulted after a long one, to leave out any time during which the host ran something else.
#include "preload/core/measure.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <utility>

#include "preload/core/interposing.h"
#include "preload/core/run.h"

namespace emu::shim {

bool detail::measuring = false;

namespace {

constexpr Nanoseconds kLongBurst = 20'000;
// The clock is coarse, so an empty burst may read short. Carrying that over keeps the sum unbiased.
constexpr double kLargestCredit = 100;

Nanoseconds burst_start = 0;
Nanoseconds checked_at = 0;
Nanoseconds off_cpu_when_checked = 0;
Nanoseconds earlier_in_burst = 0;
Nanoseconds (*end_burst_of_threads)() = nullptr;
double reading_cost = 0;
double owed = 0;
Seconds simulated_per_nanosecond = 0;  // if all hosts are alike

Nanoseconds read_host(clockid_t clock) {
  timespec time{};
  EMU_REAL(clock_gettime)(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

Nanoseconds off_cpu_since_last_check(Nanoseconds now) {
  checked_at = now;
  const Nanoseconds off_cpu = now - read_host(CLOCK_THREAD_CPUTIME_ID);
  return off_cpu - std::exchange(off_cpu_when_checked, off_cpu);
}

[[gnu::noinline]] Nanoseconds end_burst() {
  const Nanoseconds now = read_host(CLOCK_MONOTONIC);
  const Nanoseconds length = now - burst_start;
  return length < kLongBurst ? length
                             : length - std::clamp<Nanoseconds>(off_cpu_since_last_check(now), 0, length);
}

Seconds simulated_time(double nanoseconds) {
  return nanoseconds * (simulated_per_nanosecond != 0 ? simulated_per_nanosecond : 1e-9 / relative_speed());
}

}  // namespace

double relative_speed() { return platform().group_of(current_process().host).relative_speed; }

[[gnu::noinline]] void detail::start_burst() {
  burst_start = read_host(CLOCK_MONOTONIC);
  if (burst_start - checked_at < kLongBurst) return;
  off_cpu_since_last_check(burst_start);
  burst_start = read_host(CLOCK_MONOTONIC);
}

void detail::charge_burst() {
  Nanoseconds length = end_burst();
  if (end_burst_of_threads) [[unlikely]]
    length = std::max(length + std::exchange(earlier_in_burst, 0), end_burst_of_threads());
  owed = std::max(owed + static_cast<double>(length) - reading_cost, -kLargestCredit);
  if (owed > 0) charge({simulated_time(std::exchange(owed, 0))});
}

void measure_threads_with(Nanoseconds (*end_burst)()) { end_burst_of_threads = end_burst; }

Nanoseconds burst_so_far() {
  earlier_in_burst += end_burst();
  detail::start_burst();
  return earlier_in_burst;
}

void lengthen_burst(Nanoseconds waited) { earlier_in_burst += waited; }

void start_measuring() {
  std::array<Nanoseconds, 2048> empty_bursts{};
  for (Nanoseconds& length : empty_bursts) {
    detail::start_burst();
    length = end_burst();
  }
  // The slowest ones were interrupted.
  std::ranges::sort(empty_bursts);
  constexpr std::size_t kKept = empty_bursts.size() * 9 / 10;
  for (std::size_t i = 0; i < kKept; ++i) reading_cost += static_cast<double>(empty_bursts[i]) / kKept;

  if (platform().host_groups.empty()) simulated_per_nanosecond = 1e-9 / platform().relative_speed;
  detail::measuring = true;
}

}  // namespace emu::shim
