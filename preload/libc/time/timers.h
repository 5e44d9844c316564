// Each rank's timers, in simulated time. Both are for the running rank, on the emulator's side.
#pragma once

#include "libemu/base/quantities.h"

namespace emu::shim {

// While it rests, those that count CPU time stand still.
void ring_due_timers(bool is_resting);

// Infinite if none is armed.
Seconds next_ring_of_timers();

}  // namespace emu::shim
