// A run that is cut short by something other than the program: a signal, or an output that cannot be written.
#pragma once

#include <string_view>

namespace emu::shim {

// Ends the run with the outcome "interrupted", and writes what can be written.
[[noreturn]] void interrupt_run(int status, std::string_view message);

// For the steps at the end of the run.
bool run_was_interrupted();

}  // namespace emu::shim
