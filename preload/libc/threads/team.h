// The threads that a rank has started and that have not ended.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "preload/core/adopted_threads.h"
#include "preload/core/interposing.h"
#include "preload/core/measure.h"
#include "preload/core/per_rank.h"
#include "preload/libc/threads/interruption.h"

namespace emu::shim {

struct Team;

struct RankThread {
  enum State : int {
    Starting,
    Running,
    Asked,  // the signal to park is on its way
    Parked,
    Dormant,      // waits for work in the handler, and will look at its state before it goes on
    DormantAway,  // the same, while its rank is switched out
    Adopted,      // it is to lend its stack
    Lending,
    Returned,  // it has its stack back, to end on
    Doomed,
    Gone,
  };

  Team* team = nullptr;
  void* (*start)(void*) = nullptr;
  int (*c11_start)(void*) = nullptr;
  void* argument = nullptr;
  bool detached = false;  // libc is told only when it ends

  pthread_t handle{};
  pid_t id = 0;
  std::atomic<State> state = Starting;
  std::atomic<int> refusals = 0;
  FutexWait wait;  // what it was waiting for when it stopped

  clockid_t cpu_clock{};
  Nanoseconds cpu_counted = 0;
  Nanoseconds progress = 0;    // since the start of the rank's burst
  Nanoseconds counted_at = 0;  // on the host's clock, if the thread did that itself
  Nanoseconds parking_allowance = 0;
  bool counted_since_dormant = false;

  std::atomic<std::uint64_t> yields = 0;
  std::uint64_t yields_seen = 0;

  // For its adoption.
  bool wants_adoption = false;
  Nanoseconds unsettled = 0;  // CPU time since its progress was last known
  Nanoseconds most_if_spinning = 0;
  std::span<std::byte> stack;
  std::vector<std::byte> stack_while_lending;
  SavedContext context = nullptr;
  ThreadPointer pointer = nullptr;
};

// What threads wait for each other at: a lock, a barrier, a condition or a semaphore. Times are the team's.
struct MeetingPlace {
  struct Hold {
    Nanoseconds from, until;
  };
  struct Holder {
    pthread_t thread;
    Nanoseconds since;
    int depth = 1;
  };

  std::vector<Hold> holds;  // ascending
  // OpenMP reports a release after the fact, when the next thread may have the lock already.
  std::vector<Holder> holders;
  // All that is kept of that among threads that take turns.
  int is_held = 0;
  pthread_t last_holder{};

  std::vector<Nanoseconds> signals;  // that nobody has taken yet
  std::size_t waiters = 0;

  unsigned generation = 0;
  std::array<Nanoseconds, 2> latest{};  // by the parity of the generation
};

// Goes past our pthread_mutex_lock(), which uses it.
class TeamMutex {
 public:
  void lock() {
    is_held = true;
    EMU_REAL(pthread_mutex_lock)(&mutex_);
  }
  void unlock() {
    EMU_REAL(pthread_mutex_unlock)(&mutex_);
    is_held = false;
  }

  // By the calling thread.
  static inline __thread volatile bool is_held __attribute__((tls_model("initial-exec"))) = false;

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

struct Team {
  TeamMutex mutex;
  std::list<RankThread> threads;
  std::unordered_map<pthread_t, Nanoseconds> ended_in_burst;  // with their progress
  Nanoseconds burst_start = 0;                                // the team's time is the sum of its bursts
  std::unordered_map<const void*, MeetingPlace> places;
  int departures = 0;
  bool takes_turns = false;  // its threads have been adopted
};

inline PerRank<Team> teams;
inline __thread RankThread* this_thread __attribute__((tls_model("initial-exec"))) = nullptr;

// The main threads of all ranks share our thread-local variables, so theirs are kept by rank.
template <typename T>
T& own_of_thread(T& of_started_thread) {
  static PerRank<T> of_main_threads;
  return in_application() && !this_thread ? *of_main_threads : of_started_thread;
}

}  // namespace emu::shim
