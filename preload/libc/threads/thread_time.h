// What a rank's threads add to a measured burst.
#pragma once

#include "preload/core/measure.h"
#include "preload/libc/threads/team.h"

namespace emu::shim {

void start_timing_threads();

// Call these three with the team's mutex held.

// How far the calling thread has got since the start of its rank's burst.
Nanoseconds own_progress();

// The calling thread has waited for another, which had got this far.
void catch_up_with(Nanoseconds progress);

// Being parked takes CPU time that is not the program's.
void allow_for_parking(RankThread& thread);

namespace detail {
inline std::atomic<bool> times_threads = false;
}

// Null unless the calling thread is a rank's, is measured, and has company.
inline Team* timed_team() {
  return detail::times_threads.load(std::memory_order_relaxed) && detail::measuring && in_rank() &&
                 !TeamMutex::is_held
             ? teams.find(current_rank())
             : nullptr;
}

// Holds the team's mutex, and stops the calling thread's time, which it may set.
class ThreadTime {
 public:
  explicit ThreadTime(Team& team);
  ~ThreadTime();
  ThreadTime(const ThreadTime&) = delete;
  ThreadTime& operator=(const ThreadTime&) = delete;

  MeetingPlace& place(const void* address) const { return team_.places[address]; }
  Nanoseconds of(RankThread& other) const;

  Nanoseconds now;

 private:
  Team& team_;
  Nanoseconds entered_at_;
  Nanoseconds progress_;
};

}  // namespace emu::shim
