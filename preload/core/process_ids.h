// Each rank has a process ID of its own. The kernel knows only that of rank 0.
#pragma once

#include <sys/types.h>

#include "preload/core/sides.h"

namespace emu::shim {

// True in a process that a rank forked. It is not emulated, but goes on with that rank's state.
inline bool forked_from_rank = false;

inline bool has_rank_state() { return in_rank() || forked_from_rank; }

// The real ID of the emulating process, in its forked children too.
pid_t emulator_pid();

pid_t pid_of_rank(int rank);

// The rank that a process ID stands for, or -1.
int rank_with_pid(pid_t pid);

// The same process, as the kernel knows it.
pid_t pid_for_kernel(pid_t pid);

}  // namespace emu::shim
