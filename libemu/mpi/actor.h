// A thread of control within a rank.
//
// A rank owns what a process owns: variables, descriptors and mailboxes. An actor owns a stack and a clock,
// and is at one place in the program. Each rank has a main actor, which runs main(); a non-blocking
// collective runs on another, and so may each thread that the rank has started.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "libemu/compute/work.h"
#include "libemu/engine/engine.h"
#include "libemu/mpi/call.h"
#include "libemu/mpi/polling.h"

namespace emu::mpi {

struct Comm;
class Job;
class Threads;

// What a probe asks for. Unlike a receive, it has no request to keep that.
struct Probe {
  const Comm* comm = nullptr;
  int source = 0;
  int tag = 0;
};

// Its fiber's `owner` is its rank.
struct Actor : Fiber {
  // After a wait in the library.
  void note_waking() { progressed_at = clock = std::max(clock, helped_until); }

  const Call* last_call = &kNoCall;  // for reports
  bool polling = false;
  bool dozing = false;
  bool is_outside = false;        // it has stopped in the program's own code, and not in the library
  bool is_helper = false;         // it does the library's work for its rank
  std::uint32_t clock_reads = 0;  // wraps around
  Seconds progressed_at = 0;      // when it last waited or polled
  Seconds helped_until = 0;       // of a main actor: its helpers need the core until then
  std::uint64_t digest = 0;       // of its own messages, as in Job::Traffic
  Seconds poll_began = 0;         // its last one
  Seconds poll_ended = 0;
  Actor* next_poller = nullptr;  // of the same rank
  std::uint32_t call_site = 0;   // for whoever times the program's code
  std::uint32_t number = 0;      // among the threads of its rank
  Threads* threads = nullptr;    // if it is one of them, be it the main one
  IdleLoop idle;
  Probe last_probe;  // for reports
  std::span<std::byte> stack;
};

// The actors of a rank whose threads are actors. They share its memory, so none may run ahead of the world.
class Threads : Event {
 public:
  explicit Threads(Job& job) : Event{look_again}, job_(job) {}

  // These are for the running one.

  // Returns when the world has reached its clock, and all that was ready by then has run.
  void keep_pace();
  // Waits outside the library until woken, or until the deadline.
  void wait_for_others(Seconds deadline);
  // It may have changed what the others poll for.
  void alert_pollers() const;
  // It is about to wait for a lock that one of them may hold while it dozes.
  void alert_holders() const;
  // The rank's cores are shared among all that are at work.
  void perform(Work work);

  // One of them is about to run, and may go into the library.
  void resumes();
  // As Job::is_in_library().
  bool any_is_in_library(Event& retry);
  // Those in the library look again at what they wait for.
  void wake_waiters() const;

  std::vector<Actor*> actors;  // the main one first

 private:
  // If none is, its event fires when one may be.
  bool look_for_one_in_library();
  static void look_again(Event& event);

  Job& job_;
  std::vector<Event*> retries_;  // they wait for any to come into the library
};

// For what keeps only its latest waiter, although several threads of that rank may wait for it.
inline void wake_with_siblings(Fiber& waiter) {
  waiter.engine->wake(waiter);
  if (const Threads* threads = static_cast<Actor&>(waiter).threads) threads->wake_waiters();
}

}  // namespace emu::mpi
