#pragma once

namespace emu::shim {

// Ends a test or a probe that found nothing.
void after_fruitless_poll();

// For a profile, whose program's polling loops are known to wait for a message and for nothing else. They
// then doze from their second turn, with no proof.
void trust_polling_loops();

}  // namespace emu::shim
