// How far a platform's predictions were from real runs that did not calibrate it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace emu {

struct Value;

struct CheckedRange {
  std::int64_t least = 0;
  std::int64_t most = 0;

  bool holds(std::int64_t value) const { return least <= value && value <= most; }
};

// Errors are absolute fractions of the measured time.
struct KnownError {
  std::string workload;
  std::int64_t runs = 0;
  double median = 0;
  double ninetieth = 0;  // percentile
  CheckedRange ranks;
  CheckedRange ranks_per_host;
  CheckedRange message_bytes;
};

std::vector<KnownError> read_known_errors(const Value& list);

}  // namespace emu
