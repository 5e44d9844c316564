// LLVM's and Intel's OpenMP runtimes report their waits to a tool, through the interface of OpenMP 5.0. Its
// header comes only with those compilers, so the little that we use is declared here.
#include <cstdint>
#include <cstdlib>

#include "preload/core/interposing.h"
#include "preload/image/privatization/privatization.h"
#include "preload/libc/threads/thread_waits.h"

using namespace emu::shim;

namespace {

enum OmptEvent {
  kParallelBegin = 3,
  kTaskSchedule = 6,
  kImplicitTask = 7,
  kMutexReleased = 17,
  kSyncRegion = 23,
  kMutexAcquire = 26,
  kMutexAcquired = 27
};
constexpr int kScopeBegin = 1;
constexpr int kTaskwait = 5, kReduction = 7;  // the kinds of region from one to the other are no barriers
constexpr int kOrderedMutex = 7;

using OmptData = std::int64_t;
using OmptFunction = void (*)();

struct OmptTool {
  int (*initialize)(OmptFunction (*look_up)(const char*), int device, OmptData* data);
  void (*finalize)(OmptData* data);
  OmptData data;
};

struct OmptWait {
  const void* barrier = nullptr;
  waits::Arrival at_barrier;
  waits::Arrival at_lock;
  bool ran_task = false;
};

OmptWait& ompt_wait() {
  static __thread OmptWait of_started_thread __attribute__((tls_model("initial-exec")));
  return own_of_thread(of_started_thread);
}

void on_parallel_begin(OmptData*, const void*, OmptData* region) {
  *region = detail::measuring && in_rank() ? ThreadTime(*teams).now : 0;
}

void on_implicit_task(int endpoint, const OmptData* region) {
  if (Team* team = timed_team(); team && endpoint == kScopeBegin && region && *region != 0) {
    ThreadTime time(*team);
    time.now = *region;
  }
}

void on_sync_region(int kind, int endpoint, const OmptData* region) {
  Team* team = timed_team();
  if (!team || (kind >= kTaskwait && kind <= kReduction)) return;
  if (endpoint == kScopeBegin)
    ompt_wait() = {.barrier = region, .at_barrier = waits::reach_barrier(*team, region)};
  else if (const void* barrier = std::exchange(ompt_wait().barrier, nullptr))
    waits::leave_barrier(*team, barrier, ompt_wait().at_barrier, ompt_wait().ran_task);
}

void on_task_schedule() { ompt_wait().ran_task = true; }

Team* team_for_lock() { return waits::is_in_timed_lock_call() ? nullptr : timed_team(); }

void on_mutex_acquire() {
  if (Team* team = team_for_lock()) ompt_wait().at_lock = waits::arrive(*team);
}

void on_mutex_acquired(int kind, const void* lock) {
  Team* team = team_for_lock();
  if (!team) return;
  if (kind != kOrderedMutex) return waits::took_lock(*team, lock, &ompt_wait().at_lock);
  ThreadTime time(*team);
  time.now = std::max(ompt_wait().at_lock.time, time.place(lock).latest[0]);
}

void on_mutex_released(int kind, const void* lock) {
  if (Team* team = team_for_lock())
    kind == kOrderedMutex ? waits::signal_all(*team, lock) : waits::release_lock(*team, lock);
}

int register_callbacks(OmptFunction (*look_up)(const char*), int, OmptData*) {
  const auto set = reinterpret_cast<int (*)(int, OmptFunction)>(look_up("ompt_set_callback"));
  const auto call = [&](OmptEvent event, auto* function) {
    set(event, reinterpret_cast<OmptFunction>(function));
  };
  call(kParallelBegin, on_parallel_begin);
  call(kImplicitTask, on_implicit_task);
  call(kSyncRegion, on_sync_region);
  call(kTaskSchedule, on_task_schedule);
  call(kMutexAcquire, on_mutex_acquire);
  call(kMutexAcquired, on_mutex_acquired);
  call(kMutexReleased, on_mutex_released);
  return 1;
}

}  // namespace

// A tool of the user's own comes first, since a runtime has room for one.
EMU_EXPORT void* ompt_start_tool(unsigned version, const char* runtime) {
  static OmptTool tool{register_callbacks, [](OmptData*) {}, 0};
  const auto next =
      reinterpret_cast<decltype(&ompt_start_tool)>(address_for_rank(dlsym(RTLD_NEXT, "ompt_start_tool")));
  if (void* other = next ? next(version, runtime) : nullptr) return other;
  return in_rank() && detail::measuring && !std::getenv("OMP_TOOL_LIBRARIES") ? &tool : nullptr;
}
