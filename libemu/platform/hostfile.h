// Reads hostfiles as MPICH, Open MPI and batch systems write them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libemu/platform/platform.h"

namespace emu {

struct HostfileLine {
  HostId host = 0;
  int slots = 0;
  int most_slots = 0;      // Open MPI's max_slots, or 0
  bool is_counted = true;  // otherwise the line has only a name, and one slot
};

// In place of a path, this and a list stand for mpiexec's -hosts: the lines, with commas between them.
inline constexpr std::string_view kHostListMark = "-hosts ";

// Gives the platform's hosts, in order, the names in these files that are not its own. A platform that lists
// its names takes no others. Throws InputError.
void adopt_host_names(std::span<const std::string> paths, Platform& platform);

// Never empty. Throws InputError.
std::vector<HostfileLine> read_hostfile(const std::string& path, const Platform& platform);

}  // namespace emu
