// Finds the memory traffic of the program's own code, for platforms whose memory has limits.
#pragma once

namespace emu::shim {

// It takes effect whenever code is timed.
void start_watching_traffic();

}  // namespace emu::shim
