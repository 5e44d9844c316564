// Each thread is taken to have a core of its own, so a burst lasts as long as its longest chain of work. The
// links are the start of a thread, its joining, and the waits of thread_waits.h. Only CPU time counts.
#include "preload/libc/threads/thread_time.h"

#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "libemu/base/format.h"
#include "preload/core/measure.h"
#include "preload/core/sides.h"
#include "preload/image/loops/idle_calls.h"

namespace emu::shim {
namespace {

// Enough for the delivery of a signal and two trips through the host's scheduler.
constexpr Nanoseconds kParkingCost = 20'000;
// The CPU clock takes a system call to read. Over less than this, the host's clock stands in for it.
constexpr Nanoseconds kShortStretch = 20'000;
constexpr std::size_t kMostPlacesKept = 4096;

Nanoseconds update_progress(RankThread& thread) {
  timespec time{};
  system_call(SYS_clock_gettime, thread.cpu_clock, reinterpret_cast<long>(&time));
  const Nanoseconds cpu = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  const Nanoseconds spent = std::max<Nanoseconds>(cpu - std::exchange(thread.cpu_counted, cpu), 0);
  thread.counted_at = 0;
  const Nanoseconds excused = std::min(spent, thread.parking_allowance);
  thread.parking_allowance -= excused;
  return thread.progress += spent - excused;
}

Nanoseconds end_burst_of_threads(Nanoseconds longest) {
  Team* team = teams.find(current_rank());
  if (!team) return longest;
  const std::lock_guard lock(team->mutex);
  for (RankThread& thread : team->threads) {
    const RankThread::State state = thread.state;
    const bool idle = state == RankThread::Dormant && std::exchange(thread.counted_since_dormant, true);
    if (state != RankThread::Starting && !idle) update_progress(thread);
    longest = std::max(longest, std::exchange(thread.progress, 0));
  }
  for (const auto& [handle, progress] : team->ended_in_burst) longest = std::max(longest, progress);
  if (!team->ended_in_burst.empty()) team->ended_in_burst.clear();
  if (team->places.size() > kMostPlacesKept)
    std::erase_if(team->places,
                  [](const auto& entry) { return entry.second.holders.size() + entry.second.waiters == 0; });
  team->burst_start += longest;
  return longest;
}

// Whether it is running or could, by the kernel's word.
bool is_runnable(const RankThread& thread) {
  std::array<char, 128> status{};
  const long file =
      system_call(SYS_open, reinterpret_cast<long>(format("/proc/self/task/{}/stat", thread.id).c_str()));
  if (file < 0) return true;
  system_call(SYS_read, file, reinterpret_cast<long>(status.data()), status.size() - 1);
  system_call(SYS_close, file);
  const char* end_of_name = std::strrchr(status.data(), ')');
  return !end_of_name || end_of_name[2] != 'S';
}

Company company_of_running_rank() {
  Team* team = teams.find(current_rank());
  Company company = Company::None;
  if (!team) return company;
  const std::lock_guard lock(team->mutex);
  for (const RankThread& thread : team->threads) {
    if (thread.state == RankThread::Dormant) continue;
    if (is_runnable(thread)) return Company::Busy;
    company = Company::Asleep;
  }
  return company;
}

}  // namespace

void start_timing_threads() {
  measure_threads_with(end_burst_of_threads);
  company_of_rank = company_of_running_rank;
  detail::times_threads = true;
  // A woken thread must not displace the one that woke it, or that one would not be seen to wait in its turn.
  const sched_param unchanged{};
  if (detail::measuring && sched_getscheduler(0) == SCHED_OTHER)
    sched_setscheduler(0, SCHED_BATCH, &unchanged);
}

ThreadTime::ThreadTime(Team& team) : team_(team), entered_at_(read_host_clock()) {
  if (!this_thread) progress_ = burst_so_far();
  team.mutex.lock();
  if (RankThread* thread = this_thread) {
    const Nanoseconds stretch = entered_at_ - thread->counted_at;
    if (stretch < kShortStretch) {
      thread->cpu_counted += stretch;
      thread->progress += stretch;
    }
    progress_ = stretch < kShortStretch ? thread->progress : update_progress(*thread);
  }
  now = team.burst_start + progress_;
}

ThreadTime::~ThreadTime() {
  const Nanoseconds progress = std::max<Nanoseconds>(now - team_.burst_start, 0);
  if (RankThread* thread = this_thread) {
    const Nanoseconds stretch = read_host_clock() - entered_at_;
    stretch < kShortStretch ? thread->cpu_counted += stretch : update_progress(*thread);
    thread->progress = progress;
    thread->counted_at = read_host_clock();
    team_.mutex.unlock();
  } else {
    team_.mutex.unlock();
    lengthen_burst(progress - progress_);
    detail::restart_burst();
  }
}

Nanoseconds ThreadTime::of(RankThread& other) const { return team_.burst_start + update_progress(other); }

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
