// Sets a run beside the errors that its platform carries.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "libemu/base/quantities.h"
#include "libemu/platform/known_errors.h"

namespace emu {

struct RunExtent {
  int ranks = 0;
  int ranks_per_host = 0;  // on the fullest
  Bytes largest_message = 0;
};

// The keys of the ranges that do not hold the run, such as "ranks".
std::vector<std::string> ranges_left(const KnownError& error, const RunExtent& run);

// The end of the closing line; empty if there are no errors.
std::string describe_errors(std::span<const KnownError> errors, const RunExtent& run);

}  // namespace emu
