// A wait outside MPI, in simulated time. The other ranks run meanwhile.
#pragma once

#include <cerrno>

#include "preload/libc/waits/meetings.h"
#include "preload/libc/waits/waiters.h"

namespace emu::shim {

enum class Ending {
  Over,
  TimedOut,
  // A signal has come. Its handler runs at the end of the EmulatorScope.
  Restart,
  Interrupted,
};

// Inside an EmulatorScope.
Ending await_in_scope(Awaited& awaited);

// On the program's side of the simulator's thread. It goes on after a handler that asks for that, so the
// result is never Restart.
Ending await(Awaited& awaited);

// The same, for calls that return EINTR after any handler.
Ending await_once(Awaited& awaited);

// Inside an EmulatorScope. Returns the time that a signal has cut off.
Seconds sleep_until_signal(Seconds duration);

// A signal has come for that rank, at the present time.
void interrupt_wait_of(int rank);

// For how long the main thread of a rank has slept or waited, and so used no CPU.
Seconds time_slept_by(int rank);
void count_as_slept(Seconds duration);

// Who could make any of these ready.
Partner partner_behind(const Watch& descriptors);

// Whoever knows of sockets fills it in.
inline Partner (*partner_behind_socket)(int socket) = nullptr;

}  // namespace emu::shim
