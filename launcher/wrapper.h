// A program that does not ask for MPICH may start one that does, as `env` or a script would. But it may also
// start none, or one that the shim does not reach, and such a run must not pass for a prediction.
#pragma once

#include <functional>
#include <string>

#include "launcher/rank_variables.h"

namespace emu {

struct WrapperEnding {
  int status;
  bool emulated;
  bool refused;  // and the cause has been given
};

// `prepare` gets the path of an empty file, the ticket, which the shim removes when it takes a program over.
// Then `start`, which must not return, runs in a child process, and signals are passed on to it. If a signal
// ends the child, it ends this process too. If it runs a script, it does so for each of the `ranks`.
WrapperEnding supervise_wrapper(int ranks, const RankVariables& variables,
                                const std::function<void(const std::string& ticket)>& prepare,
                                const std::function<void()>& start);

// The folder that the shim makes to tell the launcher, and the wrapper's other processes, of a refusal.
inline std::string refusal_mark_of(const std::string& ticket) { return ticket + ".refused"; }

}  // namespace emu
