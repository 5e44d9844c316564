#pragma once

#include "launcher/run_spec.h"

namespace emu::shim {

using MainFunction = int (*)(int, char**, char**);

// Sets everything up, runs the ranks, reports, and ends the process.
[[noreturn]] void emulate(MainFunction main, char** arguments, RunSpec& spec);

}  // namespace emu::shim
