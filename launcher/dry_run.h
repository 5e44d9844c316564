// What --dry-run prints, which is how the Python tools read emurun's options.
#pragma once

#include <string>

#include "launcher/options.h"

namespace emu {

// `resolved` is null if the line has a mistake. The inputs are those noted so far.
std::string dry_run_report(const CommandLine& line, const Settings* resolved);

}  // namespace emu
