// Reads the files that the options name, and places the ranks.
#pragma once

#include "launcher/run_spec.h"

namespace emu {

// Every file that it reads becomes a noted input, and every path absolute. Throws InputError.
RunSpec resolve(Settings settings);

}  // namespace emu
