// Calls that only try, such as flock() with LOCK_NB. A loop that repeats one in vain is a wait.
#pragma once

#include <cstdint>
#include <utility>

#include "preload/image/loops/idle_calls.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/waits/meetings.h"

namespace emu::shim {

// Lets such a loop be skipped, and reported if it never ends. Like an IdleCall, it belongs in the very
// function that the program calls.
class Trial {
 public:
  Trial() {
    if (in_application()) poller_ = nullptr;
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  [[gnu::always_inline]] ~Trial() {
    IdleCall idle;
    idle.applies = in_application() && poller_ && std::exchange(poller_, nullptr) == &current_actor();
  }

  // In place of after_question(), where the call has changed nothing. What runs outside the simulation needs
  // real time, so a loop that waits for it is not skipped.
  static void was_in_vain(const mpi::Call& call, std::uint64_t digest, bool waits_for_ranks = true) {
    if (after_question(call, digest) && waits_for_ranks && !has_started_children())
      poller_ = &current_actor();
  }

 private:
  static inline const mpi::Actor* poller_ = nullptr;
};

}  // namespace emu::shim
