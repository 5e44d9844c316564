// Ending the run over a mistake that no error handler may see.
#pragma once

#include <string>

#include "libemu/mpi/error.h"

namespace emu::shim {

// For a mistake of the running rank. Call it inside an EmulatorScope.
[[noreturn]] void stop_with_backtrace(std::string message);

[[noreturn]] void stop_after_error_on_thread(const char* function, const mpi::Error& error);
[[noreturn]] void stop_uninitialized(const char* function);
[[noreturn]] void stop_outside_rank(const char* function);

// For every function of the ABI that the table lacks. None may pretend to succeed.
[[noreturn]] void stop_unsupported(const char* function);

}  // namespace emu::shim
