// The calls under way on an actor's stack, as bare addresses. call_sites.h gives them names.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "libemu/engine/context.h"

namespace emu::shim {

// An address within each call instruction, as the loader has it, innermost first. The shim's are left out.
using CallStack = std::vector<const void*>;

// Equal stacks give the same object, which lives as long as the process.
const CallStack& current_call_stack();
const CallStack& call_stack_of(SavedContext stopped, std::span<const std::byte> stack);

}  // namespace emu::shim
