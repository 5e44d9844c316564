#pragma once

namespace emu::shim {

// Ends a test or a probe that found nothing.
void after_fruitless_poll();

// For a profile, whose program's polling loops are known to read no clock, and to keep any count in their
// own variables. One that repeats itself then dozes from its second turn, with no further proof.
void trust_polling_loops();

}  // namespace emu::shim
