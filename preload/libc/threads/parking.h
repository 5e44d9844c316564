// Keeps a rank's threads from running while another rank's variables are in place.
#pragma once

#include "preload/libc/threads/team.h"

namespace emu::shim {

inline int parking_signal = 0;
void catch_parking_signal();

// Before the first thread starts.
void start_parking();

// The calling thread can be parked from the first call on, and until it leaves its team.
void accept_parking(RankThread& thread);

// For a thread that holds no lock of a shared library, and may be slow to leave one.
void park_if_wanted();

// Those of the running rank, as for a switch.
void park_threads();
void resume_threads();

// These return on the simulator's thread. The second is for a thread that has just started.
void park_until_adopted();
void await_adoption(RankThread& thread);

// For the simulator's thread. The first takes a thread that is parked or starting, and the others one that is
// lending.
void borrow_stack(RankThread& thread);
void return_stack(RankThread& thread);
void end_lender(RankThread& thread);

// Ends the running rank's threads where they are, as the end of a process would.
void end_threads();

// Has the simulator's thread end the run, which a rank's thread cannot do by itself.
[[noreturn]] void abort_from_thread(int status, std::string_view message);

}  // namespace emu::shim
