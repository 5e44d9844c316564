// The operating system's hold on one simulated core: stops of one length, at random times.
#pragma once

#include "libemu/base/random.h"
#include "libemu/compute/node_spec.h"

namespace emu {

class Interruptions {
 public:
  // By how much they delay work of that length. Those that struck while the core only waited cost nothing,
  // but for what is left of one. Ask in the order of time.
  Seconds delay(Seconds start, Seconds length, const NoiseSpec& spec, Random& random);

 private:
  Seconds next_ = -kInfinity;
};

}  // namespace emu
