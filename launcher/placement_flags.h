// The launchers' flags that say where ranks run. They are read together, since what one means depends on the
// others, and on whose line it is.
#pragma once

#include <string_view>
#include <vector>

#include "launcher/options.h"

namespace emu {

// Takes a GivenOption's name.
bool is_placement_flag(std::string_view name);

// Call it once emurun's own options are read. It renames -N and -c to what they turn out to mean. Throws
// InputError.
void read_placement_flags(std::vector<GivenOption>& options, Settings& settings);

}  // namespace emu
