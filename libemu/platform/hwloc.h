// A node's layout, from the XML that hwloc's lstopo writes.
#pragma once

#include <string>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu {

struct Core {
  int socket;     // from 0, in hwloc's order
  int domain;     // of memory, likewise
  int os_number;  // the lowest among its hardware threads
};

struct NodeLayout {
  std::vector<Core> cores;  // in hwloc's order, which keeps a socket's together
  Bytes cache = 0;          // of the second and third levels
};

// Throws InputError.
NodeLayout read_hwloc_layout(const std::string& path);

}  // namespace emu
