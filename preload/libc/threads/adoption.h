// Makes actors of a rank's threads, once one of them needs the simulator.
//
// Until then they are real threads, which run side by side. From then on each is a fiber that runs on its own
// stack and with its own thread-local variables, but on the simulator's thread. The real thread sleeps, and
// gets both back when it is to end. turns.h says how such threads wait for each other.
#pragma once

#include <ucontext.h>

namespace emu::shim {

struct Interruption;
struct RankThread;
struct Team;

// The running rank's level of thread support lets any of its threads call MPI.
void expect_calls_from_threads();
bool expects_calls_from_threads();

// For a thread that is not an actor yet. Returns when it is one.
void ask_for_adoption();

// The same, for a call of MPI. The program's ranks are then taken to be alike, so the others that
// expect such calls have their threads adopted from the start.
void become_actor_for_mpi();

// On the emulator's side. For a main thread that is about to wait in simulated time, where one of its real
// threads might have made a call meanwhile. Returns when they all wait for each other, or else have been
// adopted.
void let_threads_come_to_rest();

// The same at any level of thread support, for a wait outside MPI.
void settle_threads();

// The rest is for this folder.

void before_starting_thread(Team& team);
// For its creator, in a rank that takes turns.
void adopt_new_thread(RankThread& thread);

void on_signal_to_simulator(ucontext_t& interrupted, const Interruption& found);

// A thread's first steps on the simulator's thread, and its last. The second returns on the real one.
void begin_acting(RankThread& thread, ucontext_t* interrupted);
void stop_acting();

// At the end of their rank.
void end_adopted_threads();

}  // namespace emu::shim
