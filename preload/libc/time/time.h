#pragma once

namespace emu::shim {

// Runs once, before the first rank starts and before its variables are copied.
void prepare_time();

}  // namespace emu::shim
