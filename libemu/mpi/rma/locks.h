// The locks of all the members of one window.
//
// Each target serves its requests in their order of arrival. A lock on all targets is one counter, not an
// entry at each, so that it costs the same whatever the size of the window.
#pragma once

#include <map>
#include <vector>

#include "libemu/mpi/job.h"

namespace emu::mpi {

enum class LockMode : char { Shared, Exclusive };

// Callers must have caught up with the world. Acquiring blocks the running fiber.
class Locks {
 public:
  explicit Locks(Job& job) : job_(job) {}

  void acquire(int target, LockMode mode);
  void release(int target, LockMode mode);
  void acquire_all();
  void release_all();

 private:
  struct Claim {
    Actor* actor;
    LockMode mode;
    bool granted = false;
  };

  struct Lock {
    int holders = 0;
    LockMode mode = LockMode::Shared;
    std::vector<Claim*> waiting;
  };

  void serve(Lock& lock);
  void grant(Claim& claim);
  void await(const Claim& claim);

  Job& job_;
  std::map<int, Lock> locks_;  // by target, while held or wanted
  std::vector<Claim*> waiting_for_all_;
  int holders_of_all_ = 0;
  int exclusive_holders_ = 0;
  int exclusive_claims_ = 0;  // granted or not
};

}  // namespace emu::mpi
