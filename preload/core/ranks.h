// The start and the end of the ranks' main actors.
#pragma once

#include "launcher/settings.h"
#include "libemu/engine/stacks.h"
#include "libemu/mpi/job.h"

namespace emu::shim {

namespace detail {
extern Stacks* rank_stacks;
}

// Each will run `body`, which must finish with end_rank().
void spawn_ranks(mpi::Job& job, const Settings& settings, void (*body)(Fiber&));

// Those of the main actors, by rank.
inline Stacks& rank_stacks() { return *detail::rank_stacks; }

// What _exit() means for the running rank. It is called as application code.
[[noreturn]] void end_rank(int status);

bool all_ranks_ended();

// The first status other than 0 that a rank ended with.
int exit_status_of_ranks();
// Whether that status came from a Fortran runtime error. Other crashes end the run at once.
bool a_rank_crashed();

}  // namespace emu::shim
