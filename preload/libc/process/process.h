#pragma once

namespace emu::shim {

// Runs once, before the first rank starts and before its variables are copied.
void prepare_process_state();

// Raises the signals that came for the running rank while its own code was not running.
void deliver_waiting_signals();

}  // namespace emu::shim
