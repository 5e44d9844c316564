// Tools for state that a real process would have to itself.
#pragma once

#include <atomic>

#include "preload/core/run.h"

namespace emu::shim {

void* map_zeros(std::size_t size);

// One T for each rank, built on the rank's first use and never destroyed, so that it costs nothing to a
// program that does not need it. Define it at namespace scope; it needs no constructor to have run.
template <typename T>
class PerRank {
 public:
  T& operator*() {
    return obtain(slots()[current_rank()], [] { return new T(); });
  }
  T* operator->() { return &**this; }

  // Null if that rank has not used it.
  T* find(int rank) const {
    const Slot* slots = slots_.load();
    return slots && rank >= 0 ? slots[rank].load() : nullptr;
  }

 private:
  using Slot = std::atomic<T*>;

  // A rank's threads may race to be first. The loser's object is left unused.
  template <typename U, typename Make>
  static U& obtain(std::atomic<U*>& slot, Make make) {
    if (U* none = nullptr; !slot.load()) slot.compare_exchange_strong(none, make());
    return *slot.load();
  }

  Slot* slots() {
    // With room for ranks that are yet to be spawned, in pages that cost nothing until then.
    return &obtain(slots_, [] { return static_cast<Slot*>(map_zeros(job().most_ranks() * sizeof(Slot))); });
  }

  std::atomic<Slot*> slots_ = nullptr;
};

// For what cannot be looked up by rank, but must be put in place when a rank starts to run. Register a hook
// when the first rank needs it: programs that do not then pay nothing. Hooks run on the simulator's thread,
// between fibers, while `rank` is current and its memory is in place. They must not switch fibers.
struct SwitchHook {
  void (*leave)(int rank) = nullptr;
  void (*enter)(int rank) = nullptr;
  bool outermost = false;  // leaves before the other hooks, and enters after them
};
void add_switch_hook(SwitchHook hook);

// Runs on the rank's fiber, inside an EmulatorScope, when the rank ends in any way.
void at_rank_end(void (*function)());

void run_leave_hooks(int rank);
void run_enter_hooks(int rank);
void run_end_hooks();

}  // namespace emu::shim
