// The one emulation in this process, from its set-up to its summary.
#pragma once

#include <string_view>

#include "libemu/mpi/job.h"
#include "preload/core/sides.h"

namespace emu::shim {

using MainFunction = int (*)(int, char**, char**);

// Sets everything up, runs the ranks, reports, and ends the process.
[[noreturn]] void emulate(MainFunction main, char** arguments);

// Ends the run early, with a summary whose outcome is "aborted".
[[noreturn]] void abort_run(int status, std::string_view message);

// Flushes what the ranks wrote and ends the process, without any exit handler: those belong to ranks.
[[noreturn]] void leave_process(int status);

namespace detail {
extern mpi::Job* job;
}

// False in a process that is not emulated, and before the ranks start.
inline bool emulating() { return detail::job != nullptr; }

inline mpi::Job& job() { return *detail::job; }
inline mpi::Process& current_process() { return job().process(current_rank()); }

}  // namespace emu::shim
