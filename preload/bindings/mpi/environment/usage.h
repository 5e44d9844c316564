// What MPI_Init and MPI_Finalize have in common with sessions.
#pragma once

namespace emu::shim {

void begin_using_mpi();

// MPI stays usable while the rank has a session open, or is between MPI_Init and MPI_Finalize.
void end_using_mpi();

// Returns the level that is provided.
int ask_for_thread_level(int wanted);

}  // namespace emu::shim
