// What the files of this folder share.
#pragma once

#include <sys/types.h>

#include <functional>

#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/core/process_ids.h"
#include "preload/image/privatization/privatization.h"

namespace emu::shim {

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

// The rank that started that process, or -1. Safe in a signal handler.
int parent_rank_of(pid_t child);

// Puts the launchers' variables, such as PMI_RANK, into the running rank's environment, unless they are
// there.
void give_rank_its_variables();

// Runs a handler on the rank's alternate stack, if it has one.
void on_signal_stack(const std::function<void()>& handle);

// In a forked child: gives the kernel the rank's own signal actions.
void install_signal_actions();

}  // namespace emu::shim
