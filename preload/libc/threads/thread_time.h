// What a rank's threads add to a measured burst. Call these with the team's mutex held.
#pragma once

#include "preload/core/measure.h"
#include "preload/libc/threads/team.h"

namespace emu::shim {

void start_timing_threads();

// How far the calling thread has got since the start of its rank's burst.
Nanoseconds own_progress();

// The calling thread has waited for another, which had got this far.
void catch_up_with(Nanoseconds progress);

// Being parked takes CPU time that is not the program's.
void allow_for_parking(RankThread& thread);

}  // namespace emu::shim
