// A timer that looks in on a thread which takes turns, since nothing else runs while that one does.
//
// If the thread is asleep in the kernel, or spins, it begins to wait in simulated time. If it computes, the
// others catch up with it now and then.
#pragma once

#include <ucontext.h>

#include "preload/core/host_core.h"

namespace emu::shim {

// The parking signal comes to the simulator's thread after so long. Any thread may ask.
void next_tick_in(Nanoseconds delay);
void keep_ticking();

// Whether the running thread, which takes turns, is likely to fall asleep at once.
void expect_sleep(bool is_likely);

// In the handler. False unless the running actor takes turns.
bool on_tick(ucontext_t& interrupted);

// Other actors are about to run within the handler.
void unblock_signals_of(const ucontext_t& interrupted);

}  // namespace emu::shim
