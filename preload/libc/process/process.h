#pragma once

#include <csignal>
#include <optional>

namespace emu::shim {

// Runs once, before the first rank starts and before its variables are copied.
void prepare_process_state();

// Raises the signals that came for the running rank while its own code was not running.
void deliver_waiting_signals();

// For the running rank. The first is false until it has touched a handler or its mask, or called the second.
bool may_get_signals();
void expect_signals();
unsigned handlers_run();
std::optional<bool> waiting_signal_interrupts();

// False if the timer's last signal is still waiting.
bool send_from_timer(const siginfo_t& details);

// Before the first rank starts: those that emurun has inherited are of the real job.
void remove_inherited_rank_variables();

// At the start of a rank whose program reads `environ` itself, and so may never ask for PMI_RANK by name.
void give_variables_unless_asked_for();

// What the running rank's main() gets as its third argument.
char** environment_for_main();

}  // namespace emu::shim
