#pragma once

namespace emu::shim {

// Ends a test or a probe that found nothing. It tells the job where the program stands, by a hash of its
// registers and innermost stack frames, so that a loop which goes nowhere can be skipped.
void after_fruitless_poll();

}  // namespace emu::shim
