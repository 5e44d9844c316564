#pragma once

#include <string>

namespace emu::shim {

// Call it between fibers, every few thousand switches. Empty unless the ranks have done nothing but poll for
// so long that we take it for a deadlock; then it says why.
std::string judge_polling();

}  // namespace emu::shim
