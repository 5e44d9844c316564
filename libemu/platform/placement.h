// Puts ranks on hosts. No host may get more ranks than it has slots: one for each core, unless ranks share
// cores.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libemu/platform/binding.h"
#include "libemu/platform/hostfile.h"
#include "libemu/platform/platform.h"

namespace emu {

// They read the same list of hosts differently. Intel MPI's launcher is a Hydra.
enum class Launcher : char { Hydra, OpenMpi, Slurm };

// How the ranks are divided among the hosts.
struct Distribution {
  Launcher launcher = Launcher::Hydra;
  int hosts = 0;         // that the job has; 0 for those listed, or for as many as it needs
  bool is_even = false;  // otherwise one host is filled before the next gets a rank
  int ranks_a_turn = 0;  // the hosts take so many consecutive ranks in turn; 0 for all of theirs at once
};

struct Placement {
  std::optional<int> ranks_per_host;  // overrides the slots of the platform and of the hostfile
  std::string hostfile;               // a path, or empty
  int ranks_per_core = 1;
  Distribution distribution;
  Binding binding;
  std::vector<std::string> flags;  // that led to those two, for the summary
};

// Consecutive ranks that have hosts of their own.
struct NamedHosts {
  int first_rank = 0;
  int ranks = 0;
  std::string hostfile;
};

// The host of each rank. A platform that leaves the number of its hosts open gets as many as this takes.
// The ranks that are not among `apart`, which ascends, are placed as if they were the only ones. With 0
// ranks, there are as many as the placement's hosts take. Throws InputError.
std::vector<HostId> place_ranks(Platform& platform, int ranks, const Placement& placement = {},
                                std::span<const NamedHosts> apart = {});

// The hosts of the hostfile, each once and with all its slots. Empty without a hostfile. Call it after
// place_ranks().
std::vector<HostfileLine> listed_hosts(const Platform& platform, const Placement& placement);

}  // namespace emu
