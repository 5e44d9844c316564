// The time that a rank's threads wait for each other.
//
// The real waiting is left to the real functions. But the host runs the threads in an order of its own, on
// fewer cores than they are taken to have, so how long they wait there says nothing. Each function here takes
// the real call, and sets the calling thread's time to when it would have returned.
//
// Threads that take turns do wait in simulated time. For them these only mark where a wait may begin or end,
// and finish the accounts of the waits that were under way when they were adopted.
#pragma once

#include "preload/image/loops/idle_calls.h"
#include "preload/libc/threads/thread_time.h"
#include "preload/libc/threads/turns.h"

namespace emu::shim::waits {

// What the calling thread knew before it began to wait.
struct Arrival {
  Nanoseconds time = 0;
  unsigned generation = 0;
};

// A thread that takes turns waits here until the lock, if any, is free.
Arrival arrive(Team& team, const void* lock = nullptr);

// A shared holder waits for the others, and keeps nobody waiting.
void took_lock(Team& team, const void* lock, const Arrival* arrival, bool is_shared = false);
void release_lock(Team& team, const void* lock);

// A thread that takes turns may wait in a loop that takes and releases locks, which can be proved like any
// other. The macro is the body of the function that the program calls.
[[gnu::always_inline]] inline void pass_lock_call() {
  const EmulatorScope scope;
  forget_seniority();
  job().after_lock_call();
}

#define EMU_LOCK_CALL(call)        \
  if (!takes_turns()) return call; \
  const IdleCall idle;             \
  return call

// LLVM's runtime also reports the locks whose calls are interposed, and those must count only once.
inline bool& is_in_timed_lock_call() {
  static __thread bool of_started_thread __attribute__((tls_model("initial-exec"))) = false;
  return own_of_thread(of_started_thread);
}

Arrival reach_barrier(Team& team, const void* barrier);
// With `may_have_worked`, only a short stay is taken for the host's cost of waiting.
void leave_barrier(Team& team, const void* barrier, Arrival arrival, bool may_have_worked = false);

// A signal is for one waiter, and unless it `is_kept`, as a semaphore's is, only for one that is there.
void signal_one(Team& team, const void* place, bool is_kept);
void signal_all(Team& team, const void* place);
Arrival await_signal(Team& team, const void* place);
void end_wait_for_signal(Team& team, const void* place, Arrival arrival, bool was_signalled);

// `wake` is the real call that follows a release or a signal.
template <typename Wake>
auto waking(Team* team, Wake wake) {
  const auto result = wake();
  if (team) meet_other_threads();
  return result;
}

// `wait` returns 0 if it was signalled.
template <typename Wait>
auto for_signal(Team* team, const void* place, const void* released_lock, Wait wait) {
  if (!team) return wait();
  if (released_lock) release_lock(*team, released_lock);
  const Arrival arrival = await_signal(*team, place);
  const auto result = wait();
  end_wait_for_signal(*team, place, arrival, result == 0);
  if (released_lock) took_lock(*team, released_lock, nullptr);
  return result;
}

}  // namespace emu::shim::waits
