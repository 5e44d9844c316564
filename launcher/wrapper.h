// A program that does not ask for MPICH may start one that does, as `env` or a script would. But it may also
// start none, or one that the shim does not reach, and such a run must not pass for a prediction.
#pragma once

#include <functional>
#include <string>

namespace emu {

struct WrapperEnding {
  int status;
  bool emulated;
  bool refused;  // one of its processes read a file that an output would replace
};

// `prepare` gets the path of an empty file, the ticket, which the shim removes when it takes a program over.
// Then `start`, which must not return, runs in a child process, and signals are passed on to it. If a signal
// ends the child, it ends this process too.
WrapperEnding supervise_wrapper(const std::function<void(const std::string& ticket)>& prepare,
                                const std::function<void()>& start);

// The folder that the shim makes to tell the launcher, and the wrapper's other processes, of a refusal.
inline std::string refusal_mark_of(const std::string& ticket) { return ticket + ".refused"; }

}  // namespace emu
