// Times a piece of a rank's own code, in simulated seconds.
#pragma once

#include "libemu/base/quantities.h"

namespace emu::shim {

// From start() to stop() the rank's own code is charged as under `--compute measure`, whatever that option
// says: do not charge the result again. Call both inside an EmulatorScope, as the same rank. The piece runs
// between two such scopes, or in an ApplicationScope. Stopwatches may nest, and ranks may switch meanwhile.
class Stopwatch {
 public:
  void start();

  // How far the rank's clock has moved, so modelled kernels and waits in MPI count too. The host's time was
  // divided by the relative_speed() of the rank.
  Seconds stop() const;

 private:
  Seconds started_at_ = 0;
};

}  // namespace emu::shim
