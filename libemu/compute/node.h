// The one place where what a core does becomes simulated time.
#pragma once

#include "libemu/base/quantities.h"

namespace emu {

// A burst of the program's own code, a kernel, a copy or a reduction.
struct Work {
  Seconds alone = 0;  // on the simulated core, with the rest of its node idle
  Bytes traffic = 0;  // to and from memory, where that is known
};

// Every core is taken to have its node's memory to itself.
inline Seconds time_on_node(const Work& work) { return work.alone; }

}  // namespace emu
