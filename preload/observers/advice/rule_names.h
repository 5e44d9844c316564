// What a rule must call a function. The profile's own code is asked, so that a draft always loads.
#pragma once

#include <string>

#include "preload/image/stacks/call_sites.h"

namespace emu::shim::advice {

// Both are empty if no rule can reach the function that holds this place.
std::string name_for_fold(const CodeLocation& place);

// It tries the patch, after which the function must not run again.
std::string name_for_sample(const CodeLocation& place);

}  // namespace emu::shim::advice
