// Thread-specific data, with each rank's keys counted apart.
#pragma once

namespace emu::shim {

// What the end of a thread means for the calling thread's values.
void run_key_destructors();

}  // namespace emu::shim
