// Blocks of a program that run a few times, and are then skipped and charged what those runs took.
#pragma once

namespace emu::shim {

// Call both inside an EmulatorScope. The first says whether the block is to run.
bool begin_sampled_block(const char* name, bool is_global, int runs, double work);
void end_sampled_block();

}  // namespace emu::shim
