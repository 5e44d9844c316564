#pragma once

namespace emu::shim {

// From now on a fault ends the run with a report of the rank that made it.
void catch_crashes();

}  // namespace emu::shim
