// The variables by which Hydra, Open MPI and Slurm tell a process which rank it is.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu {

class RankVariables {
 public:
  // Of one MPI_COMM_WORLD.
  explicit RankVariables(std::span<const HostId> host_of_rank);

  // Each is NAME=VALUE.
  std::vector<std::string> of(int rank) const;

  static bool has(std::string_view name);

 private:
  struct Seat {
    int node;  // hosts count in the order of their first ranks
    int local_rank;
  };

  std::vector<Seat> seats_;
  std::vector<int> ranks_on_node_;
};

}  // namespace emu
