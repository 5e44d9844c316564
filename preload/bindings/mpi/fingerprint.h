#pragma once

namespace emu::shim {

// Ends a test or a probe that found nothing. It tells the job where the program stands, by hashes of its
// registers and memory, so that a loop which goes nowhere can be skipped.
void after_fruitless_poll();

// For a profile, whose program's polling loops are known to wait for a message and for nothing else. They
// then doze from their second turn.
void trust_polling_loops();

// Tells the user, once, if the running rank's time includes skips that should not have been made.
void report_wrongly_skipped_polls();

}  // namespace emu::shim
