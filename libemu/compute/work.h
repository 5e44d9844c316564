// What a core is asked to do. Nodes turns it into simulated time.
#pragma once

#include "libemu/base/quantities.h"

namespace emu {

// A burst of the program's own code, a kernel, a copy or a reduction.
struct Work {
  enum class Kind : char {
    Given,      // its time is the platform's or the user's
    Timed,      // on the host, so it follows the simulated core's clock and scatter
    Contended,  // its time was measured on a full node, and is not to be slowed again
  };

  Seconds alone = 0;   // with all the memory bandwidth and all the cores that it can use
  double traffic = 0;  // to and from memory, in bytes as STREAM counts them
  double threads = 1;  // that work at once, on average
  Kind kind = Kind::Given;
};

// What other ranks' use of the memory did to some work.
struct Slowdown {
  Seconds alone = 0;
  Seconds delay = 0;
};

// A line that is modified crosses the bus twice. Bandwidths are STREAM's, whose triad counts three of its
// four crossings.
constexpr double traffic_of(double only_read, double modified) { return 0.75 * (only_read + 2 * modified); }

}  // namespace emu
