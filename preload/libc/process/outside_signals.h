// Ctrl-C, SIGTERM and their like end the run with its results written.
#pragma once

#include <csignal>

namespace emu::shim {

// Once the ranks exist. A signal that the process inherited as ignored, as under nohup, stays so.
void catch_ending_signals();

// For the dispatcher of the ranks' own handlers, which must pass these on.
bool is_retry_of_ending(const siginfo_t& details);

// For a signal from outside that a rank's mask has held up. False if it is none of those that we catch.
bool end_run_soon(int signal);

// Ends the run if a signal has asked for that. The simulator's records must be whole.
void end_run_if_signalled();

// From here on only a second Ctrl-C ends the process, or a minute without stop_watchdog().
void hold_ending_signals();
void stop_watchdog();

// Dies of the signal that came, if one did, since a shell leaves a loop only then.
void die_if_signalled();

}  // namespace emu::shim
