// Looks at the stack of a rank that is not running, for our reports and for a debugger.
#pragma once

namespace emu::shim {

// The program's innermost call, as the loader has it; null if there is none.
const void* where_stopped(int rank);

bool under_debugger();

// Calls emurun_deadlock() as each rank that has not ended, with its stack and its variables.
void show_ranks_to_debugger();

}  // namespace emu::shim
