// Which functions take the CPU time of the program's own code.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "libemu/base/quantities.h"
#include "preload/image/stacks/call_sites.h"

namespace emu::shim::advice {

enum class Prospect {
  Repeated,  // it can be skipped, and some rank has called it more than once
  SeenOnce,  // it can be skipped, but may be part of the set-up
  CallsMpi,
  Unpatchable,  // a rule could not name it
  Unnamed,
  Blas,
};

struct FunctionUse {
  const CodeLocation* place = nullptr;  // within it; for Unnamed and Blas only its file matters
  Prospect prospect = Prospect::Unnamed;
  Seconds time = 0;
  std::string name_in_rule;  // if it can be skipped
};

// Each moment goes to one function: the outermost that can be skipped, or else the one that was running.
struct TimeUse {
  Seconds total = 0;
  std::size_t samples = 0;
  std::vector<FunctionUse> functions;  // the longest time first
};

void watch_time();

// Ends the watch, and leaves the program's code unfit to run.
TimeUse time_use();

}  // namespace emu::shim::advice
