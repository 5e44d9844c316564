// The memory that a rank is told it uses: what the process had at its start, and what that rank has allocated
// since.
#pragma once

#include "libemu/base/quantities.h"

namespace emu::shim {

void note_memory_at_start();

// On the simulator's thread.
void count_memory(int rank, Bytes change);

struct MemoryFigures {
  Bytes now = 0;
  Bytes peak = 0;
};
MemoryFigures memory_of_rank();

// If a rank has just opened one of the files of /proc that tell of memory, makes it show that rank's.
void show_own_memory_in(int descriptor, const char* path);

}  // namespace emu::shim
