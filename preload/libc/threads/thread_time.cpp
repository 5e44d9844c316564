// Each thread is taken to have a core of its own, so a burst lasts as long as its longest chain of work. The
// links are the start of a thread, its joining, and the waits of thread_waits.h. Only CPU time counts.
#include "preload/libc/threads/thread_time.h"

#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <utility>

#include "libemu/base/format.h"
#include "preload/core/measure.h"
#include "preload/core/sides.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/threads/turns.h"

namespace emu::shim {
namespace {

// Enough for the delivery of a signal and two trips through the host's scheduler.
constexpr Nanoseconds kParkingCost = 20'000;
// The CPU clock takes a system call to read. Over less than this, the host's clock stands in for it.
constexpr Nanoseconds kShortStretch = 20'000;
constexpr std::size_t kMostPlacesKept = 4096;

void forget_empty_places(Team& team) {
  if (team.places.size() > kMostPlacesKept)
    std::erase_if(team.places,
                  [](const auto& entry) { return entry.second.holders.size() + entry.second.waiters == 0; });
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
  forget_empty_places(*team);
  team->burst_start += longest;
  return longest;
}

Company company_of_running_rank() {
  Team* team = teams.find(current_rank());
  Company company = Company::None;
  if (!team) return company;
  if (team->takes_turns) {
    // One that polls too, and is kept from it by a lock, may be watching the clock.
    const auto is_kept = [](const ActingThread& other) {
      return other.watch && other.actor->idle.needs_time();
    };
    return std::ranges::any_of(current_turns().members, is_kept) ? Company::Asleep : Company::None;
  }
  const std::lock_guard lock(team->mutex);
  for (const RankThread& thread : team->threads) {
    if (thread.state == RankThread::Dormant) continue;
    if (is_runnable(thread)) return Company::Busy;
    company = Company::Asleep;
  }
  return company;
}

}  // namespace

Nanoseconds cpu_time_of(const RankThread& thread) {
  timespec time{};
  system_call(SYS_clock_gettime, thread.cpu_clock, reinterpret_cast<long>(&time));
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::string read_about(const RankThread& thread, const char* file) {
  std::array<char, 128> text{};
  const long opened =
      system_call(SYS_open, reinterpret_cast<long>(format("/proc/self/task/{}/{}", thread.id, file).c_str()));
  if (opened < 0) return {};
  system_call(SYS_read, opened, reinterpret_cast<long>(text.data()), text.size() - 1);
  system_call(SYS_close, opened);
  return text.data();
}

bool is_runnable(const RankThread& thread) {
  const std::string status = read_about(thread, "stat");
  const std::size_t end_of_name = status.rfind(')');
  return end_of_name == std::string::npos || status.compare(end_of_name, 3, ") S") != 0;
}

Nanoseconds update_progress(RankThread& thread) {
  const Nanoseconds cpu = cpu_time_of(thread);
  const Nanoseconds spent = std::max<Nanoseconds>(cpu - std::exchange(thread.cpu_counted, cpu), 0);
  thread.counted_at = 0;
  const Nanoseconds excused = std::min(spent, thread.parking_allowance);
  thread.parking_allowance -= excused;
  return thread.progress += spent - excused;
}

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
  if (team.takes_turns) {
    turn_.emplace();
    forget_seniority();
    forget_empty_places(team);
    const auto& turns = static_cast<const Turns&>(*current_process().main.threads);
    constexpr double kLatest = 1e18;
    const double elapsed =
        turns.nanosecond > 0 ? (job().clock() - turns.start_of_burst) / turns.nanosecond : 0;
    now = progress_ = team.burst_start + static_cast<Nanoseconds>(std::min(elapsed, kLatest));
    return;
  }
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
  if (turn_) {
    const auto& turns = static_cast<const Turns&>(*current_process().main.threads);
    if (now > progress_) job().engine.advance(turns.nanosecond * static_cast<Seconds>(now - progress_));
    expect_sleep(is_about_to_wait);
    return;
  }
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

Nanoseconds ThreadTime::of(RankThread& other) const {
  return turn_ ? now : team_.burst_start + update_progress(other);
}

Nanoseconds own_progress() {
  if (!detail::measuring) return 0;
  return this_thread ? update_progress(*this_thread) : burst_so_far();
}

void allow_for_parking(RankThread& thread) {
  thread.parking_allowance = kParkingCost + (thread.refusals > 0 ? thread.parking_allowance : 0);
}

}  // namespace emu::shim
