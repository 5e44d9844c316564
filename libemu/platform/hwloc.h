// A node's layout, from the XML that hwloc's lstopo writes.
#pragma once

#include <string>
#include <vector>

namespace emu {

struct Core {
  int socket;     // from 0, in hwloc's order
  int os_number;  // the lowest among its hardware threads
};

// In hwloc's order, which keeps a socket's cores together. Throws InputError.
std::vector<Core> read_hwloc_cores(const std::string& path);

}  // namespace emu
