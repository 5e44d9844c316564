#pragma once

#include <cstdint>

namespace emu::mpi {

// How often any rank's Process::clock_reads has wrapped around. Without it, a multiple of 256 readings would
// look like none.
inline std::uint64_t clock_read_wraps = 0;

}  // namespace emu::mpi
