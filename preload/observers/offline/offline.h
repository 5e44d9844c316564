// The shim's side of recording and replaying.
#pragma once

namespace emu {
struct Settings;
}

namespace emu::shim {

// If the program is emureplay, whose own work is none of the trace's, turns measuring off.
void prepare_replay(Settings& settings);

}  // namespace emu::shim
