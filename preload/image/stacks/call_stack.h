// The calls under way on the running rank's stack, as bare addresses. call_sites.h gives them names.
#pragma once

#include <vector>

namespace emu::shim {

// An address within each call instruction, as the loader has it, innermost first. The shim's are left out.
using CallStack = std::vector<const void*>;

// Equal stacks give the same object, which lives as long as the process.
const CallStack& current_call_stack();

}  // namespace emu::shim
