// A program that does not ask for MPICH may start one that does, as `env` or a script would. But it may also
// start none, or one that the shim does not reach, and such a run must not pass for a prediction.
#pragma once

#include <functional>
#include <string>

namespace emu {

struct WrapperEnding {
  int status;
  bool emulated;
};

// Calls `start`, which must not return, in a child process, and passes signals on to it. `start` gets the
// path of an empty file, the ticket, which the shim removes when it takes a program over. If a signal ends
// the child, it ends this process too.
WrapperEnding supervise_wrapper(const std::function<void(const std::string& ticket)>& start);

}  // namespace emu
