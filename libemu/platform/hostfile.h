// Reads hostfiles as MPICH, Open MPI and batch systems write them.
#pragma once

#include <string>
#include <vector>

#include "libemu/platform/platform.h"

namespace emu {

struct HostfileLine {
  HostId host = 0;
  int slots = 0;
  int most_slots = 0;  // Open MPI's max_slots, or 0
};

// Never empty. Throws InputError.
std::vector<HostfileLine> read_hostfile(const std::string& path, const Platform& platform);

}  // namespace emu
