// A site's hosts and switches, from the topology.conf of Slurm's topology/tree plugin.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libemu/platform/switches.h"

namespace emu {

struct SlurmTopology {
  SwitchesSpec switches;           // without bandwidths, which the file does not give
  std::vector<std::string> hosts;  // in the order in which the file first names them
  bool has_unequal_speeds = false;
};

// `file` is what messages call the text. Throws InputError.
SlurmTopology parse_slurm_topology(std::string_view text, const std::string& file);

}  // namespace emu
