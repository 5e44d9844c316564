// The threads that a rank has started and that have not ended.
#pragma once

#include <pthread.h>

#include <atomic>
#include <list>
#include <mutex>
#include <unordered_map>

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
  Nanoseconds progress = 0;  // since the start of the rank's burst
  Nanoseconds parking_allowance = 0;
  bool counted_since_dormant = false;
};

struct Team {
  std::mutex mutex;
  std::list<RankThread> threads;
  std::unordered_map<pthread_t, Nanoseconds> ended_in_burst;  // with their progress
};

inline PerRank<Team> teams;
inline __thread RankThread* this_thread __attribute__((tls_model("initial-exec"))) = nullptr;

}  // namespace emu::shim
