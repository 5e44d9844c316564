// Keeps a rank's threads from running while another rank's variables are in place.
#pragma once

#include "preload/libc/threads/team.h"

namespace emu::shim {

void reserve_parking_signal();

// Before the first thread starts.
void start_parking();

// The calling thread can be parked from the first call on, and until it leaves its team.
void accept_parking(RankThread& thread);

// For a thread that holds no lock of a shared library, and may be slow to leave one.
void park_if_wanted();

// Ends the running rank's threads where they are, as the end of a process would.
void end_threads();

// Has the simulator's thread end the run, which a rank's thread cannot do by itself.
[[noreturn]] void abort_from_thread(int status, std::string_view message);

}  // namespace emu::shim
