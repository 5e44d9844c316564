#include "libemu/mpi/rma/locks.h"

#include <algorithm>

namespace emu::mpi {

void Locks::grant(Claim& claim) {
  claim.granted = true;
  if (claim.actor == &job_.actor()) return;
  // The world's clock may lag behind that of the rank which gives the lock up.
  claim.actor->clock = std::max(claim.actor->clock, job_.clock());
  job_.release(*claim.actor);
}

void Locks::await(const Claim& claim) {
  while (!claim.granted) job_.engine.suspend();
}

void Locks::serve(Lock& lock) {
  auto next = lock.waiting.begin();
  for (; next != lock.waiting.end(); ++next) {
    Claim& claim = **next;
    const bool exclusive = claim.mode == LockMode::Exclusive;
    if (lock.holders > 0 && (exclusive || lock.mode == LockMode::Exclusive)) break;
    if (exclusive && holders_of_all_ > 0) break;
    ++lock.holders;
    lock.mode = claim.mode;
    exclusive_holders_ += exclusive;
    grant(claim);
  }
  lock.waiting.erase(lock.waiting.begin(), next);
}

void Locks::acquire(int target, LockMode mode) {
  Claim claim{&job_.actor(), mode};
  exclusive_claims_ += mode == LockMode::Exclusive;
  Lock& lock = locks_[target];
  lock.waiting.push_back(&claim);
  serve(lock);
  await(claim);
}

void Locks::release(int target, LockMode mode) {
  Lock& lock = locks_.at(target);
  --lock.holders;
  if (mode == LockMode::Exclusive) {
    --exclusive_claims_;
    // The two kinds take turns, or ranks that poll under one could starve the other.
    if (--exclusive_holders_ == 0) {
      holders_of_all_ += static_cast<int>(waiting_for_all_.size());
      for (Claim* claim : waiting_for_all_) grant(*claim);
      waiting_for_all_.clear();
    }
  }
  serve(lock);
  if (lock.holders == 0 && lock.waiting.empty()) locks_.erase(target);
}

void Locks::acquire_all() {
  if (exclusive_claims_ == 0) {
    ++holders_of_all_;
    return;
  }
  Claim claim{&job_.actor(), LockMode::Shared};
  waiting_for_all_.push_back(&claim);
  await(claim);
}

void Locks::release_all() {
  if (--holders_of_all_ > 0 || exclusive_claims_ == 0) return;
  for (auto& [target, lock] : locks_) serve(lock);
}

}  // namespace emu::mpi
