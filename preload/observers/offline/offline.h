// The shim's side of recording and replaying.
#pragma once

#include <optional>

namespace emu {
struct Settings;
}

namespace emu::shim {

// If the program is emureplay, whose own work is none of the trace's, turns measuring off.
// `unit_flop_rate` is that of a core of relative speed 1, if the platform gives one.
void prepare_replay(Settings& settings, std::optional<double> unit_flop_rate);

}  // namespace emu::shim
