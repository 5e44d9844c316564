// A timer that looks in on a thread which takes turns, since nothing else runs while that one does.
//
// If the thread is asleep in the kernel, or spins, it begins to wait in simulated time. If it computes, the
// others catch up with it now and then.
#pragma once

#include <ucontext.h>

#include "preload/core/host_core.h"

namespace emu::shim {

inline constexpr Nanoseconds kQuickestTick = 10'000;
inline constexpr Nanoseconds kSlowestTick = 1'000'000;  // among threads that take turns, or ranks that meet
// Going to sleep in the kernel, and being woken by the signal.
inline constexpr Nanoseconds kCostOfFallingAsleep = 50'000;

// The parking signal comes to the simulator's thread after so long. Any thread may ask.
void next_tick_in(Nanoseconds delay);
void keep_ticking();
Nanoseconds last_tick();

// Whether the running actor is likely to fall asleep at once.
void expect_sleep(bool is_likely);

// In the handler. False unless the running actor takes turns.
bool on_tick(ucontext_t& interrupted);

// Other actors are about to run within the handler.
void unblock_signals_of(const ucontext_t& interrupted);

}  // namespace emu::shim
