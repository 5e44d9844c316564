// Looks at the stack of a rank that is not running, for our reports and for a debugger.
#pragma once

#include <cstddef>
#include <span>

namespace emu::shim {

struct Stop {
  const void* site = nullptr;  // the program's innermost call, as the loader has it; null if there is none
  std::span<const std::byte> called;       // the frames below that call
  std::span<const std::byte> entry_frame;  // among those, that of the MPI function itself
};

Stop where_stopped(int rank);

bool under_debugger();

// Calls emurun_deadlock() as each rank that has not ended, with its stack and its variables.
void show_ranks_to_debugger();

}  // namespace emu::shim
