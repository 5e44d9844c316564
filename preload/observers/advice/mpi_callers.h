// Which functions of the program call MPI, themselves or through others. Those can never be skipped.
#pragma once

#include <cstdint>

#include "preload/image/stacks/call_sites.h"

namespace emu::shim::advice {

void watch_mpi_calls();

// Of the running rank. Safe in a signal handler.
std::uint32_t mpi_calls_so_far();

// For the named function that holds this place, once the run is over.
bool calls_mpi(const CodeLocation& place);

}  // namespace emu::shim::advice
