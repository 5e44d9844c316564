// Each thread is taken to have a core of its own, so a burst lasts as long as its longest chain of work. The
// links that we see are the start of a thread and its joining. Only CPU time counts, never the host's clock.
#include "preload/libc/threads/thread_time.h"

#include <sys/syscall.h>

#include <algorithm>
#include <utility>

#include "preload/core/measure.h"
#include "preload/core/sides.h"

namespace emu::shim {
namespace {

// Enough for the delivery of a signal and two trips through the host's scheduler.
constexpr Nanoseconds kParkingCost = 20'000;

Nanoseconds update_progress(RankThread& thread) {
  timespec time{};
  system_call(SYS_clock_gettime, thread.cpu_clock, reinterpret_cast<long>(&time));
  const Nanoseconds cpu = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  const Nanoseconds spent = cpu - std::exchange(thread.cpu_counted, cpu);
  const Nanoseconds excused = std::min(spent, thread.parking_allowance);
  thread.parking_allowance -= excused;
  return thread.progress += spent - excused;
}

Nanoseconds end_burst_of_threads() {
  Team* team = teams.find(current_rank());
  if (!team) return 0;
  const std::lock_guard lock(team->mutex);
  Nanoseconds longest = 0;
  for (RankThread& thread : team->threads) {
    const RankThread::State state = thread.state;
    const bool idle = state == RankThread::Dormant && std::exchange(thread.counted_since_dormant, true);
    if (state != RankThread::Starting && !idle) update_progress(thread);
    longest = std::max(longest, std::exchange(thread.progress, 0));
  }
  for (const auto& [handle, progress] : team->ended_in_burst) longest = std::max(longest, progress);
  if (!team->ended_in_burst.empty()) team->ended_in_burst.clear();
  return longest;
}

}  // namespace

void start_timing_threads() { measure_threads_with(end_burst_of_threads); }

Nanoseconds own_progress() {
  if (!detail::measuring) return 0;
  return this_thread ? update_progress(*this_thread) : burst_so_far();
}

void catch_up_with(Nanoseconds progress) {
  const Nanoseconds waited = progress - own_progress();
  if (waited <= 0) return;
  if (this_thread)
    this_thread->progress += waited;
  else
    lengthen_burst(waited);
}

void allow_for_parking(RankThread& thread) {
  thread.parking_allowance = kParkingCost + (thread.refusals > 0 ? thread.parking_allowance : 0);
}

}  // namespace emu::shim
