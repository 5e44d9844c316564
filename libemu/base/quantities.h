#pragma once

#include <cstdint>
#include <limits>

namespace emu {

using Seconds = double;
using Bytes = std::int64_t;
using BytesPerSecond = double;
using HostId = std::int32_t;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace emu
