// Shows stopped ranks to a debugger.
#pragma once

#include "libemu/mpi/job.h"

namespace emu::shim {

bool under_debugger();

// Calls emurun_deadlock() as each rank that has not ended, with its stack and its variables.
void show_ranks_to_debugger(const mpi::Job& job);

}  // namespace emu::shim
