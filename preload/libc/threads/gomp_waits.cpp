// GCC's OpenMP runtime waits with system calls of its own, so its entry points are interposed instead.
#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "libemu/base/format.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/image/privatization/privatization.h"
#include "preload/libc/threads/thread_waits.h"

using namespace emu::shim;

namespace {

struct Region {
  void (*body)(void*);
  void* data;
  Team* team;
  Nanoseconds start = 0;
  std::vector<RankThread*> workers;
  char ordered = 0;  // for its address
};

Region*& present_region() {
  static __thread Region* of_started_thread __attribute__((tls_model("initial-exec"))) = nullptr;
  return own_of_thread(of_started_thread);
}

// A plug-in may have a runtime to itself, which RTLD_NEXT does not see.
void* entry_for_plugin(const char* name, const void* caller) {
  const void* body = present_region() ? reinterpret_cast<const void*>(present_region()->body) : nullptr;
  for (const void* code : {caller, body}) {
    Dl_info object{};
    if (dladdr(original_address(code), &object) == 0) continue;
    void* library = EMU_REAL(dlopen)(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    void* entry = library ? dlsym(library, name) : nullptr;
    if (library) EMU_REAL(dlclose)(library);
    if (entry && entry != dlsym(RTLD_DEFAULT, name)) return entry;
  }
  fail(kStatusBadInput,
       emu::format("the program calls {}, but no loaded library defines it.\nLink it with -fopenmp.", name));
}

template <typename Function>
Function* runtime_entry(void* global, const char* name, const void* caller) {
  return reinterpret_cast<Function*>(address_for_rank(global ? global : entry_for_plugin(name, caller)));
}

#define EMU_RUNTIME(function, caller)                            \
  runtime_entry<decltype(function)>(                             \
      [] {                                                       \
        static void* const global = dlsym(RTLD_NEXT, #function); \
        return global;                                           \
      }(),                                                       \
      #function, caller)

void run_member(void* shared) {
  Region& region = *static_cast<Region*>(shared);
  Region* const outer = std::exchange(present_region(), &region);
  // The first region starts the threads.
  if (Team* team = timed_team()) {
    ThreadTime time(*team);
    time.now = region.start;
    if (this_thread) region.workers.push_back(this_thread);
  }
  region.body(region.data);
  present_region() = outer;
  if (takes_turns()) waits::arrive(*teams);
}

using Parallel = void(void (*)(void*), void*, long, long, long, long, long, long);

void run_region(Parallel* real, void (*body)(void*), void* data, const std::array<long, 6>& rest) {
  const auto run = [&](void (*function)(void*), void* argument) {
    real(function, argument, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]);
  };
  Region region{body, data, detail::scopes_have_duties && in_rank() ? &*teams : nullptr};
  if (region.team) region.start = ThreadTime(*region.team).now;
  run(run_member, &region);
  if (!region.team) return meet_other_threads();
  // The workers may have run tasks after the body.
  ThreadTime time(*region.team);
  for (RankThread* worker : region.workers)
    if (std::ranges::any_of(region.team->threads,
                            [&](const RankThread& thread) { return &thread == worker; }))
      time.now = std::max(time.now, time.of(*worker));
}

bool meet(bool (*real)()) {
  Team* team = present_region() ? timed_team() : nullptr;
  if (!team) return real();
  const waits::Arrival arrival = waits::reach_barrier(*team, present_region());
  const bool is_cancelled = real();
  waits::leave_barrier(*team, present_region(), arrival, true);
  return is_cancelled;
}

void call_timed(void (*real)(void*), void* argument) {
  waits::is_in_timed_lock_call() = true;
  real(argument);
  waits::is_in_timed_lock_call() = false;
}

void take_lock(void (*real)(void*), void* argument, const void* lock) {
  Team* team = timed_team();
  if (!team) return real(argument);
  const waits::Arrival arrival = waits::arrive(*team, lock);
  call_timed(real, argument);
  waits::took_lock(*team, lock, &arrival);
}

void give_lock(void (*real)(void*), void* argument, const void* lock) {
  if (Team* team = timed_team()) waits::release_lock(*team, lock);
  call_timed(real, argument);
  if (takes_turns()) waits::pass_lock_call();
}

const char kUnnamedCritical = 0, kAtomic = 0;

}  // namespace

// Arguments and results that a function does not have are passed on all the same, which does no harm.

#define EMU_PARALLEL(function)                                                                              \
  EMU_EXPORT void function(void (*body)(void*), void* data, long a, long b, long c, long d, long e,         \
                           long f) {                                                                        \
    run_region(EMU_RUNTIME(function, reinterpret_cast<const void*>(body)), body, data, {a, b, c, d, e, f}); \
  }

EMU_PARALLEL(GOMP_parallel)
EMU_PARALLEL(GOMP_parallel_sections)
EMU_PARALLEL(GOMP_parallel_loop_static)
EMU_PARALLEL(GOMP_parallel_loop_dynamic)
EMU_PARALLEL(GOMP_parallel_loop_guided)
EMU_PARALLEL(GOMP_parallel_loop_runtime)
EMU_PARALLEL(GOMP_parallel_loop_nonmonotonic_dynamic)
EMU_PARALLEL(GOMP_parallel_loop_nonmonotonic_guided)
EMU_PARALLEL(GOMP_parallel_loop_nonmonotonic_runtime)
EMU_PARALLEL(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

#define EMU_BARRIER(function) \
  EMU_EXPORT bool function() { return meet(EMU_RUNTIME(function, __builtin_return_address(0))); }

EMU_BARRIER(GOMP_barrier)
EMU_BARRIER(GOMP_barrier_cancel)
EMU_BARRIER(GOMP_loop_end)
EMU_BARRIER(GOMP_loop_end_cancel)
EMU_BARRIER(GOMP_sections_end)
EMU_BARRIER(GOMP_sections_end_cancel)

#define EMU_LOCK(set, unset, lock)                                                          \
  EMU_EXPORT void set(void* named) {                                                        \
    EMU_LOCK_CALL(take_lock(EMU_RUNTIME(set, __builtin_return_address(0)), named, lock));   \
  }                                                                                         \
  EMU_EXPORT void unset(void* named) {                                                      \
    EMU_LOCK_CALL(give_lock(EMU_RUNTIME(unset, __builtin_return_address(0)), named, lock)); \
  }

EMU_LOCK(GOMP_critical_start, GOMP_critical_end, &kUnnamedCritical)
EMU_LOCK(GOMP_critical_name_start, GOMP_critical_name_end, named)
EMU_LOCK(GOMP_atomic_start, GOMP_atomic_end, &kAtomic)
EMU_LOCK(omp_set_lock, omp_unset_lock, named)
EMU_LOCK(omp_set_lock_, omp_unset_lock_, named)
EMU_LOCK(omp_set_nest_lock, omp_unset_nest_lock, named)
EMU_LOCK(omp_set_nest_lock_, omp_unset_nest_lock_, named)

EMU_EXPORT void GOMP_ordered_start() {
  Team* team = present_region() ? timed_team() : nullptr;
  const waits::Arrival arrival = team ? waits::arrive(*team) : waits::Arrival();
  EMU_RUNTIME(GOMP_ordered_start, __builtin_return_address(0))();
  if (!team) return;
  ThreadTime time(*team);
  time.now = std::max(arrival.time, time.place(&present_region()->ordered).latest[0]);
}

EMU_EXPORT void GOMP_ordered_end() {
  if (Team* team = present_region() ? timed_team() : nullptr)
    waits::signal_all(*team, &present_region()->ordered);
  EMU_RUNTIME(GOMP_ordered_end, __builtin_return_address(0))();
  meet_other_threads();
}
