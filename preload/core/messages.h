// Speaking to the user, and ending the run early. Standard output belongs to the application.
#pragma once

#include <string_view>

#include "preload/core/driver_hooks.h"

namespace emu::shim {

inline constexpr int kStatusFailure = 1;
inline constexpr int kStatusBadInput = 2;
inline constexpr int kStatusOfSignal = 128;  // plus its number, as in a shell

// Prints "emurun: <message>" on standard error.
inline void notice(std::string_view message) { driver.notice(message); }

// A notice that bears on the worth of the prediction, and so goes into the summary and the trace too.
void doubt(std::string_view message);

// Prints the message, flushes what the ranks wrote, and ends the process with no results.
[[noreturn]] inline void fail(int status, std::string_view message) {
  driver.fail(status, message);
  __builtin_unreachable();
}

// Ends the run over something that the program did, with the outcome "aborted".
[[noreturn]] inline void abort_run(int status, std::string_view message) {
  driver.abort_run(status, message);
  __builtin_unreachable();
}

// Ends the run over a signal or an output that cannot be written, with the outcome "interrupted".
[[noreturn]] inline void interrupt_run(int status, std::string_view message) {
  driver.interrupt_run(status, message);
  __builtin_unreachable();
}

}  // namespace emu::shim
