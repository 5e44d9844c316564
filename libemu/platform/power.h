// What a machine draws, as plain data. docs/explanation/energy.md gives the model.
#pragma once

#include <vector>

namespace emu {

using Watts = double;
using Joules = double;

struct HostPower {
  Watts idle = 0;
  Watts awake = 0;     // where the straight line to `busy` starts, once any core is in use
  Watts spinning = 0;  // with all cores in MPI
  Watts busy = 0;
  int cores = 1;  // that the file gives; options may add slots, but no hardware
};

struct CablePower {
  Watts idle = 0;
  Watts busy = 0;  // when it is full in each direction
};

struct PowerSpec {
  HostPower hosts;                // that are in no group
  std::vector<HostPower> groups;  // one for each of the platform's
  bool probes_work = false;       // otherwise a probe spins, like any other call
  Watts each_switch = 0;
  CablePower each_cable;
  std::vector<CablePower> graph_links;  // one for each link of a graph
  bool has_fixed_size = false;          // otherwise the machine is as large as the job
};

}  // namespace emu
