// Keeps what ranks do to each other outside MPI in the order of simulated time.
//
// A rank runs ahead of the world, so what it does to a lock, a pipe or a file would be seen too early. It
// therefore lets the others catch up first. For plain stores there is no call at which to do that. So from
// the first sign that ranks meet, none gets far ahead any more, and each looks whether it has ended a wait
// whenever it leaves its own code. Until then a run pays for none of this.
#pragma once

#include <cstdint>

#include "libemu/mpi/call.h"
#include "preload/core/run.h"

// What reports call an actor's wait.
#define EMU_WAIT_CALL(name)                                                         \
  (*[] {                                                                            \
    static constexpr ::emu::mpi::Call call{name, ::emu::mpi::Call::Kind::Blocking}; \
    return &call;                                                                   \
  }())

namespace emu::shim {

inline bool ranks_meet() { return detail::ranks_meet; }

// Any thread of a rank may say so.
void expect_meetings();

// The rest preserves errno, and does nothing outside a rank's own code on the simulator's thread.

// Before a call whose effect others can see, and after one that may have ended their wait.
void let_world_catch_up();
inline void show_to_others() {
  if (ranks_meet() && in_application()) const EmulatorScope scope;
}

// For a write to a file, which is too common for a switch each time, unless ranks are known to meet. A
// rank that writes seldom may be signalling, so the more it has written, the further it may be ahead.
void let_world_catch_up_if_far_behind();

// After a call that only looks at the system, such as stat() or a lock's trial. `digest` stands for the
// question and its answer. A rank that keeps getting the same is polling, so then the call takes time and
// lets the others run, and the result is true.
bool after_question(const mpi::Call& call, std::uint64_t digest);
std::uint64_t digest_of_question(const char* path, std::uint64_t answer);

// Whether the running rank's last question, a moment ago, was if that path exists.
bool has_just_looked_at(const char* path);

// For the driver's hooks: at the two ends of an EmulatorScope, and for a burst that is cut into pieces.
void meet_on_leaving_program();
void meet_on_return_to_program();
void meet_within_burst();

// How often any rank has gone on to a call whose effect others can see.
std::uint64_t deeds_of_ranks();

// How often any rank has left its own code since ranks meet.
std::uint64_t departures_from_program();

}  // namespace emu::shim
