// Puts ranks on hosts. No host may get more ranks than it has slots: one for each core, unless ranks share
// cores.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libemu/platform/platform.h"

namespace emu {

struct Placement {
  std::optional<int> ranks_per_host;  // overrides the slots of the platform and of the hostfile
  std::string hostfile;               // a path, or empty
  int ranks_per_core = 1;
};

// The host of each rank. A platform that leaves the number of its hosts open gets as many as this takes.
// Throws InputError.
std::vector<HostId> place_ranks(Platform& platform, int ranks, const Placement& placement = {});

}  // namespace emu
