#pragma once

#include "libemu/platform/document.h"
#include "libemu/platform/platform.h"

namespace emu {

// The table [kernels]. The platform has its hosts and sockets already.
KernelCosts read_kernels(const Value& table, const Platform& platform);

}  // namespace emu
