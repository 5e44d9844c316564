// Puts a rank's data back into the host's caches before its code is timed.
//
// On the real machine a rank has a core's caches to itself. Here all the other ranks have run since it last
// did, and loading its data again is the emulator's cost, not the program's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "preload/core/measure.h"

namespace emu::shim {

// `variables` gives the running rank's.
void start_warming(std::span<const std::span<std::byte>> (*variables)(), bool loads_mpi_late);

// Of the running rank, on the simulator's thread.
void note_allocation(const void* block, std::size_t size);
void note_release(const void* block, std::size_t size);

namespace warming {

// The running rank has been switched in since its code last ran.
inline bool is_due = false;

// Returns false if it left the caches cold although that may matter.
bool warm(std::uint32_t call_site);

// What the rank has computed since then.
inline Nanoseconds computed = 0;

}  // namespace warming

}  // namespace emu::shim
