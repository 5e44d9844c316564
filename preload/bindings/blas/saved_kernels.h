// `--save-kernels`: the run's platform, with the sampled costs in place of its own.
#pragma once

#include "libemu/platform/document.h"

namespace emu::shim {

// Runs before any rank. `assigned` is what --set changed in the platform.
void save_kernels_at_end(const Value& assigned);

}  // namespace emu::shim
