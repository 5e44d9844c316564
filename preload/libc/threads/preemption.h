// Keeps ranks close in time while they can see each other's memory.
//
// A rank runs a whole burst ahead of the others, so they would see a plain store of its as soon as the burst
// began. A timer therefore cuts long bursts into pieces, and the others catch up after each.
#pragma once

#include "preload/core/host_core.h"

namespace emu::shim {

// How long the next piece of a burst of that age may be.
Nanoseconds piece_at(Nanoseconds age);

void allow_preemption();

// It holds off after breaking into a call that blocks. This says that the program's own code runs again.
void resume_preemption();

// For the rest of the run. Does nothing unless it is allowed.
void keep_ranks_in_step();

}  // namespace emu::shim
