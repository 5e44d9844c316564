// --stop-after-steps. What a step is, only a profile knows.
#pragma once

#include "libemu/base/quantities.h"

namespace emu::shim {

// The running rank's clock.
Seconds rank_clock();

// Records that the last rank began another step at this time. If that completes the steps that were asked
// for, the run ends there. Call it inside an EmulatorScope, and only under --stop-after-steps.
void step_began(Seconds time);

}  // namespace emu::shim
