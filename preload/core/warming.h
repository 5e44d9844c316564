// Puts a rank's data back into the host's caches before its code is timed.
//
// On the real machine a rank has a core's caches to itself. Here all the other ranks have run since it last
// did, and loading its data again is the emulator's cost, not the program's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "preload/core/measure.h"

namespace emu::shim {

// `variables` gives the running rank's.
void start_warming(std::span<const std::span<std::byte>> (*variables)());

// Of the running rank, on the simulator's thread.
void note_allocation(const void* block, std::size_t size);
void note_release(const void* block, std::size_t size);

// In which state a rank finds them for one turn, which lasts until it next waits.
enum class Caches : std::uint8_t {
  Warm,
  Cold,
  // These two are drawn alike, and show what the cold costs.
  ColdSample,
  WarmSample,
  Neglected,  // cold, where turns are too short to compare
};

namespace warming {

// The running rank has been switched in since its code last ran.
inline bool is_due = false;

// Warms them, if that is worth its cost.
Caches warm(std::uint32_t call_site);

// What the rank has computed since then, and the part of that which cold caches are known to have added.
inline Nanoseconds computed = 0;
inline std::optional<double> penalty;

}  // namespace warming

}  // namespace emu::shim
