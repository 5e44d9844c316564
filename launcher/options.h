// The command line of emurun.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/settings.h"

namespace emu {

// `words` follow emurun's own name. Paths stay as typed. Returns nothing if it printed the help or the
// version. Throws InputError.
std::optional<Settings> parse_command_line(const std::vector<std::string>& words);

}  // namespace emu
