// What a rank's threads add to a measured burst.
#pragma once

#include <optional>
#include <string>

#include "preload/core/measure.h"
#include "preload/libc/threads/team.h"

namespace emu::shim {

void start_timing_threads();

Nanoseconds cpu_time_of(const RankThread& thread);

// The start of that file in the thread's folder of /proc. Empty if it cannot be read.
std::string read_about(const RankThread& thread, const char* file);

// Whether it is running or could, by the kernel's word.
bool is_runnable(const RankThread& thread);

// Call these three with the team's mutex held.

// Brings the thread's progress up to date, and returns it.
Nanoseconds update_progress(RankThread& thread);

// How far the calling thread has got since the start of its rank's burst.
Nanoseconds own_progress();

// Being parked takes CPU time that is not the program's.
void allow_for_parking(RankThread& thread);

namespace detail {
inline std::atomic<bool> times_threads = false;
}

// Null unless the calling thread is a rank's, has company, and is measured or takes turns.
inline Team* timed_team() {
  return detail::times_threads.load(std::memory_order_relaxed) &&
                 (detail::measuring || detail::threads_are_actors) && in_rank() && !TeamMutex::is_held
             ? teams.find(current_rank())
             : nullptr;
}

// Holds the team's mutex, and stops the calling thread's time, which it may set. A thread that takes turns
// needs no mutex, meets the others instead, and can only put its time forward.
class ThreadTime {
 public:
  explicit ThreadTime(Team& team);
  ~ThreadTime();
  ThreadTime(const ThreadTime&) = delete;
  ThreadTime& operator=(const ThreadTime&) = delete;

  MeetingPlace& place(const void* address) const { return team_.places[address]; }
  Nanoseconds of(RankThread& other) const;

  Nanoseconds now;
  bool is_about_to_wait = false;

 private:
  Team& team_;
  std::optional<EmulatorScope> turn_;
  Nanoseconds entered_at_;
  Nanoseconds progress_;
};

}  // namespace emu::shim
