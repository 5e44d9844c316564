// Reads hostfiles as MPICH, Open MPI and batch systems write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libemu/platform/platform.h"

namespace emu {

struct HostfileLine {
  HostId host = 0;
  int slots = 0;
  int most_slots = 0;  // Open MPI's max_slots, or 0
};

// In place of a path, this and a list stand for mpiexec's -hosts: the lines, with commas between them.
inline constexpr std::string_view kHostListMark = "-hosts ";

// Never empty. Throws InputError.
std::vector<HostfileLine> read_hostfile(const std::string& path, const Platform& platform);

}  // namespace emu
