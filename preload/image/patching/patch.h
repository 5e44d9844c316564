// Sends the calls of a loaded function to one of ours. No thread may be running that function meanwhile.
//
// When a site looks unsafe, these throw InputError with the reason and leave the code as it was.
#pragma once

#include "preload/image/patching/executable.h"

namespace emu::shim {

// The original can no longer be called.
void redirect(const Function& function, const void* replacement);

// Returns an address at which the original can still be called.
void* wrap(const Function& function, const void* replacement);

// Whether the code of `caller` holds a direct call or jump to `callee`, as it does unless that was inlined.
bool calls(const Function& caller, const Function& callee);

}  // namespace emu::shim
