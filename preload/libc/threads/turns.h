// How the adopted threads of a rank take turns, and wait for each other in simulated time.
//
// The program's locks, conditions and barriers stay the real ones. Whatever they are, a thread that cannot go
// on ends up asleep on a word of memory or a descriptor, or spins on some memory. ticks.h finds it there, and
// it becomes a fiber that waits for a Watch. Each time a thread comes out of the program's code, it looks at
// the watches of the others, and those that it has ended go on from its own time.
#pragma once

#include <pthread.h>

#include <deque>

#include "preload/core/adopted_threads.h"
#include "preload/core/host_core.h"
#include "preload/core/run.h"
#include "preload/libc/waits/watch.h"

namespace emu::shim {

struct RankThread;

// Each thread of such a rank is one, and so is its main thread.
struct ActingThread {
  mpi::Actor own_actor;
  mpi::Actor* actor = &own_actor;
  RankThread* thread = nullptr;  // null for the main one, and once it has ended
  ThreadPointer pointer = nullptr;

  const Watch* watch = nullptr;
  // Lower for those that began to wait earlier. It lasts through their retries, until they make a new call.
  std::uint64_t seniority = 0;
  Seconds deadline = kInfinity;  // of the timed call that it is in
  bool is_sleeping = false;
  bool is_cancelled = false;
  bool is_signalled = false;
  bool has_waited_for_child_in_vain = false;

  // For ticks.cpp.
  bool is_in_tight_loop = false;
  bool may_spin_for_rank = false;
  Nanoseconds age_at_last_pause = 0;
  Nanoseconds age_at_last_tick = 0;
  Nanoseconds cpu_at_standstill = 0;  // used since its clock last moved
  Seconds standstill = -1;
};

struct Turns : mpi::Threads {
  using Threads::Threads;

  // By their actors' numbers. The engine may still point to one that has ended, so it stays, to be used
  // again.
  std::deque<ActingThread> members;
  // By seniority, or some would never get a lock.
  std::vector<const ActingThread*> watchers;

  // What the team's time meant when they were adopted.
  Seconds start_of_burst = 0;
  Seconds nanosecond = 0;
};

// Null unless the running actor is one.
inline ActingThread* acting_thread = nullptr;
inline Turns& current_turns() { return static_cast<Turns&>(*acting_thread->actor->threads); }

// On the emulator's side.

// The running rank's main thread becomes the first.
Turns& begin_turns();
// The thread has stopped at `context`, and goes on from there as an actor.
void add_to_turns(Turns& turns, RankThread& thread, Seconds clock);

// True if it ended the wait of any.
bool release_watchers();
bool any_watch_is_over();
// Lets the others catch up with the running one, in the middle of its own code.
void pass_turn();
// False if the deadline came first.
bool wait_for(const Watch& watch, Seconds deadline = kInfinity);

// For the driver, when the engine has stopped.
void leave_turns();

// On the program's side. The first two do nothing unless it takes_turns().

// Before and after whatever may end another thread's wait, so that it does so at the right time.
inline void meet_other_threads() {
  if (takes_turns()) const EmulatorScope scope;
}

// Inside the EmulatorScope of a call that may begin a wait.
inline void forget_seniority() {
  if (acting_thread) acting_thread->seniority = 0;
}

// Where a thread may be cancelled.
void heed_cancellation();

// Both are false unless that is a thread which takes turns with the caller.
bool cancel_in_turn(pthread_t handle);
bool signal_in_turn(pthread_t handle, int signal);

}  // namespace emu::shim
