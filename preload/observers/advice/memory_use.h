// Where the program's memory is allocated, and what it seems to hold.
#pragma once

#include <vector>

#include "libemu/base/quantities.h"
#include "preload/image/stacks/call_sites.h"

namespace emu::shim::advice {

// Integers stands for whatever is not floating point, such as indices, pointers and text.
enum class Contents { Unknown, Zeros, FloatingPoint, Integers, Mixed };

struct SiteUse {
  const CallSite* site = nullptr;
  Bytes peak = 0;     // live at one time, over all ranks
  Bytes largest = 0;  // of its allocations
  std::size_t allocations = 0;
  Contents contents = Contents::Unknown;
};

struct MemoryUse {
  Bytes peak = 0;
  std::vector<SiteUse> sites;  // the highest peak first
};

void watch_memory();
MemoryUse memory_use();

}  // namespace emu::shim::advice
