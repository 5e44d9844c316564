// Operations that go on while their rank does something else.
//
// A non-blocking collective is its blocking algorithm, run on another actor of the same rank, with a clock of
// its own. It therefore progresses as if the library had a thread for it, at no cost to the rank.
#pragma once

#include <functional>

#include "libemu/mpi/p2p/request.h"

namespace emu::mpi {

// Starts at the caller's present time. The request completes with the status that `work` returns, or with the
// Error that it throws. `work` must hold references to the objects that it uses.
Request& run_in_background(Job& job, std::function<Status()> work);

}  // namespace emu::mpi
