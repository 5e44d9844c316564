#pragma once

namespace emu::shim {

// Runs once, before the first rank starts and before its variables are copied.
void prepare_threads();

// Whether the running rank has a thread besides its main one.
bool rank_has_threads();

}  // namespace emu::shim
