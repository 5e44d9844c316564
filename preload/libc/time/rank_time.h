// Simulated time as a rank's code sees it, on any of its threads. All but the conversions need in_rank().
#pragma once

#include <sys/time.h>

#include <ctime>

#include "launcher/settings.h"
#include "libemu/base/quantities.h"

namespace emu::shim {

// Before the first rank starts.
void start_calendar(ComputeMode compute);

bool is_cpu_clock(clockid_t clock);
timespec read_clock(clockid_t clock);

// Negative once that clock has passed the deadline.
Seconds time_until(clockid_t clock, const timespec& deadline);

void sleep_for(Seconds duration);

// By the main thread of the running rank, since it started.
Seconds time_slept();
Seconds time_slept_by(int rank);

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
