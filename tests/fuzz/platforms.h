// What must hold of any platform that is accepted.
#pragma once

#include <string>

#include "libemu/platform/platform.h"

namespace emu::fuzz {

bool is_small(const Platform& platform);

// Checks its values and, if it is small, places ranks and routes between hosts. Returns all that it saw.
std::string exercise(Platform platform);

}  // namespace emu::fuzz
