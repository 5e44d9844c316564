// libc's functions on strings use wide vectors, which cannot be followed step by step. A loop that calls one
// is led through a twin that works byte by byte.
#pragma once

#include "preload/image/loops/steps.h"

namespace emu::shim {

// The address itself, unless it is the start of such a function.
MachineWord plain_twin_of(MachineWord address);

bool is_in_plain_twin(MachineWord address);

}  // namespace emu::shim
