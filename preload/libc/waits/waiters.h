// The actors that wait outside MPI, filed by what can end their waits. All of it is for the emulator's side.
#pragma once

#include <cstdint>
#include <functional>
#include <list>

#include "libemu/mpi/actor.h"
#include "preload/libc/waits/watch.h"

namespace emu::shim {

// Who can end a wait.
enum class Partner {
  Ranks,
  Anyone,
  // Probably what runs outside the simulation, which takes no simulated time. So it gets real time first.
  Outsider,
};

struct Awaited {
  const mpi::Call& call;
  Watch watch;
  Partner partner = Partner::Ranks;
  Seconds deadline = kInfinity;

  // For what cannot be watched: makes the call without blocking, and tells whether that has settled it.
  std::function<bool()> attempt;
  // Those of one queue make their attempts in turn. Once one fails, the others of its variety would too.
  std::uint64_t queue = 0;
  std::uint64_t variety = 0;
  bool may_end_unseen = false;
};

// Files the running actor for as long as it lives.
class Waiter {
 public:
  explicit Waiter(const Awaited& awaited);
  ~Waiter();
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  // It goes on no earlier than the running actor's time.
  void wake() const;

  // It has stopped looking by itself, since nothing could have changed. Any sign of life wakes it.
  void lie_dormant();

  mpi::Actor& actor;
  const Awaited& awaited;

 private:
  friend void forget_waiters_of_rank();
  void leave();

  std::list<Waiter*>::iterator place_;
  bool watches_descriptors_ = false;
};

void wake_those_whose_watch_is_over();
void wake_first_in_queue(std::uint64_t queue);

// For the waiting threads of the running rank, which end with it.
void forget_waiters_of_rank();

// For the driver, when nothing is left to happen. True if an actor may yet be able to go on. `report` is
// called once, if only the world outside could bring that about, and has not for a while.
bool wake_stalled_waiters(void (*report)());

}  // namespace emu::shim
