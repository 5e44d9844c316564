// How the RunSpec gets from the launcher to the shim, through any wrappers between them.
//
// A usual spec stands in a variable of the environment, which needs nothing else to survive, not even room
// under `ulimit -f`. A larger one is a file in memory, and the variable tells where. The program inherits a
// descriptor of that file; if a wrapper has closed it, the launcher's own is reached through /proc.
#pragma once

#include "launcher/run_spec.h"

namespace emu {

inline constexpr const char* kSpecVariable = "EMURUN_SPEC";

// To the program that this process becomes, or starts and waits for. Throws InputError.
void hand_over(const RunSpec& spec);

// The variable must be set. Throws InputError.
RunSpec receive_spec(SpecPart part);

// Removes the variable and the descriptor, which the application must not see.
void end_handover();

}  // namespace emu
