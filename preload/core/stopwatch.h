// Times a piece of a rank's own code, in simulated seconds.
#pragma once

#include "libemu/compute/nodes.h"
#include "libemu/compute/sampler.h"

namespace emu::shim {

// From start() to stop() the rank's own code is charged as under `--compute measure`, whatever that option
// says: do not charge the result again. Call both inside an EmulatorScope, as the same rank. The piece runs
// between two such scopes, or in an ApplicationScope. Stopwatches may nest, and ranks may switch meanwhile.
class Stopwatch {
 public:
  void start();

  // How far the rank's clock has moved, so modelled kernels and waits in MPI count too. The host's time was
  // divided by the relative_speed() of the rank. What the rest of the node added is left out.
  Work stop() const;

 private:
  Seconds started_at_ = 0;
  Seconds core_seconds_ = 0;  // by then, if the run is metered
  Nodes::Account account_;
};

// For the program's own code that is timed at first, and then skipped. Call these inside an EmulatorScope.
class SampledWork {
 public:
  bool is_stable() const;
  int samples() const { return time_.samples(); }

  // `amount` is in any unit to which the work is proportional.
  static void prepare_sample();
  void add(const Work& spent, double amount);
  Work predict(double amount) const;

 private:
  Estimate time_;  // on a core of relative speed 1
  double traffic_each_second_ = 0;
};

}  // namespace emu::shim
