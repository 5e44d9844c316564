// Ranks that run another command than the one this process was started with: those of the later programs of
// `emurun -np 2 ./a : -np 3 ./b`, and those of MPI_Comm_spawn.
#pragma once

#include <span>

#include "launcher/settings.h"
#include "preload/driver/emulation.h"

namespace emu::shim {

struct Command {
  MainFunction main = nullptr;
  std::span<char*> arguments;
};

// Call it before the ranks start. `on_company` is called when a lone rank first spawns another.
void prepare_commands(const Command& first, const Settings& settings, void (*on_company)());

// The first two steps of each rank: the one as the emulator's code, and the other as the application's.
Command take_command();
void enter_surroundings();

}  // namespace emu::shim
