#pragma once

#include <string_view>

namespace emu::shim {

// Says who waits for whom, on one screen. `judgement` is empty if we are sure; otherwise it gives our
// reasons.
void report_deadlock(std::string_view judgement);

}  // namespace emu::shim
