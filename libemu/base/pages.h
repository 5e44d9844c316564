// The host's pages, on x86-64.
#pragma once

#include <cstddef>

namespace emu {

inline constexpr std::size_t kPageBytes = 4096;
inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

constexpr std::size_t round_down(std::size_t value, std::size_t multiple) {
  return value / multiple * multiple;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return round_down(value + multiple - 1, multiple);
}

}  // namespace emu
