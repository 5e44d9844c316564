// What the files of this folder share.
#pragma once

#include <sys/types.h>

#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {

// True in a process that a rank forked. It is not emulated, but goes on with that rank's state.
extern bool forked_from_rank;

inline bool has_rank_state() { return in_rank() || forked_from_rank; }

// The running rank's T, for state that libc or the kernel must hold while the rank runs. T::leave() takes it
// out and puts back what a new process has; T::enter() puts it in. Ranks that never come here pay for
// neither.
template <typename T>
T& swapped_state() {
  static PerRank<T> states;
  static std::atomic_flag hooked;
  if (!hooked.test_and_set()) {
    add_switch_hook({[](int rank) {
                       if (T* state = states.find(rank)) state->leave();
                     },
                     [](int rank) {
                       if (T* state = states.find(rank)) state->enter();
                     }});
  }
  return *states;
}

// The real ID of the emulating process, in its forked children too.
pid_t emulator_pid();

// The rank that a process ID stands for, or -1.
int rank_with_pid(pid_t pid);

// The same process, as the kernel knows it.
pid_t pid_for_kernel(pid_t pid);

// The rank that started that process, or -1. Safe in a signal handler.
int parent_rank_of(pid_t child);

// In a forked child: gives the kernel the rank's own signal actions.
void install_signal_actions();

}  // namespace emu::shim
