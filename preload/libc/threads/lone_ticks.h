// The tick of ticks.h, for a rank whose threads do not take turns.
//
// The calls in which ranks usually wait for each other are interposed. This finds the rest: a rank that is
// asleep in the kernel, or spins on memory, begins to wait in simulated time. It comes ten times a second
// until ranks meet.
#pragma once

#include <ucontext.h>

#include "libemu/base/quantities.h"
#include "libemu/mpi/call.h"

namespace emu::shim {

void start_looking_in_on_ranks();
// Ranks have begun to meet.
void look_in_sooner();

// In the handler. False if the rank was left as it was.
bool look_in_on_rank(ucontext_t& interrupted);

// Brackets a real call that will probably sleep. Reports then name it, and it times out at the simulated
// deadline.
class LikelySleep {
 public:
  LikelySleep(const mpi::Call& call, Seconds deadline);
  ~LikelySleep();
  LikelySleep(const LikelySleep&) = delete;
  LikelySleep& operator=(const LikelySleep&) = delete;
};

// Brackets a real wait with a timeout, which a tick would shorten.
class NoTicks {
 public:
  explicit NoTicks(Seconds timeout);
  ~NoTicks();
  NoTicks(const NoTicks&) = delete;
  NoTicks& operator=(const NoTicks&) = delete;

 private:
  bool applies_;
};

}  // namespace emu::shim
