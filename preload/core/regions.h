// Parts of the program whose time the summary gives apart. Call the first two inside an EmulatorScope.
#pragma once

#include <string_view>

#include "launcher/summary.h"

namespace emu::shim {

// Between MPI_Pcontrol(1) and MPI_Pcontrol(0).
inline constexpr std::string_view kProfiledRegion = "MPI_Pcontrol";

// Both do nothing and return false if the current rank is already inside, or outside.
bool enter_region(std::string_view name);
bool leave_region(std::string_view name);

// A region that is still open lasts until results.simulated_seconds.
void count_regions(Results& results);

}  // namespace emu::shim
