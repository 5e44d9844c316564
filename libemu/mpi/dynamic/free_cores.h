// Finds hosts for the ranks that a running job adds. Each gets a core that no living rank has.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "libemu/mpi/job.h"
#include "libemu/platform/hostfile.h"

namespace emu::mpi {

class FreeCores {
 public:
  // `listed` are the hosts of the job's hostfile, each once and with all its slots. Without one, the job may
  // use the whole platform.
  FreeCores(Job& job, std::span<const HostfileLine> listed) : job_(job), listed_(listed) {}

  // The first that are free. Both throw InputError if there are too few.
  void take_any(int ranks);

  // Each line takes its count in turn. As in a hostfile, a host that is named may go beyond its slots.
  void take_on(std::span<const HostfileLine> lines, int ranks);

  const std::vector<HostId>& taken() const { return taken_; }

 private:
  int take(HostId host, int wanted, int cores);

  Job& job_;
  std::span<const HostfileLine> listed_;
  std::map<HostId, int> taken_on_;
  std::vector<HostId> taken_;
};

}  // namespace emu::mpi
