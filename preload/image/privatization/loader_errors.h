// The loader has one message for all ranks, and any look-up erases it, the emulator's own included.
#pragma once

namespace emu::shim {

// Call it straight after opening a library for a rank.
void keep_loader_error();

// What was kept for the running thread of the running rank, once; otherwise null.
char* take_loader_error();

}  // namespace emu::shim
