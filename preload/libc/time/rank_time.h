// Simulated time as a rank's code sees it, on any of its threads. All but the conversions need in_rank().
#pragma once

#include <sys/time.h>

#include <array>
#include <ctime>

#include "launcher/settings.h"
#include "libemu/base/quantities.h"

namespace emu::shim {

// Before the first rank starts.
void start_calendar(ComputeMode compute);

// False for the CPU clock of a process that is no rank.
bool is_simulated(clockid_t clock);
bool is_cpu_clock(clockid_t clock);
clockid_t cpu_clock_of_rank(int rank);
timespec read_clock(clockid_t clock);

// Negative once that clock has passed the deadline.
Seconds time_until(clockid_t clock, const timespec& deadline);

// Returns the time that a signal has cut off.
Seconds sleep_for(Seconds duration);

// The arguments are those of the system call, and the result is that of syscall().
long futex_for_rank(const std::array<long, 6>& words, const void* caller);

// A wait with a timeout. Among threads that take turns it passes in simulated time, once it is found asleep.
class TimedWait {
 public:
  explicit TimedWait(Seconds timeout);
  ~TimedWait();
  TimedWait(const TimedWait&) = delete;
  TimedWait& operator=(const TimedWait&) = delete;

  // The real call has timed out. What remains of the time passes now.
  void was_in_vain() const;

 private:
  Seconds timeout_;
  Seconds deadline_;
};

// Whether another real thread of the rank could end a wait of the calling one.
bool has_company();

timespec to_timespec(Seconds duration);
inline timeval to_timeval(const timespec& time) { return {time.tv_sec, time.tv_nsec / 1000}; }
inline Seconds to_seconds(const timespec& time) {
  return static_cast<Seconds>(time.tv_sec) + 1e-9 * static_cast<Seconds>(time.tv_nsec);
}

// What is not valid is left to the real function, to refuse in its own way.
inline bool is_valid(const timespec* time) {
  return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < 1'000'000'000;
}

}  // namespace emu::shim
