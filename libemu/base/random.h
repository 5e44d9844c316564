// Seeded random numbers that are the same on every host and standard library (SplitMix64).
#pragma once

#include <cstdint>

namespace emu {

// Each use of a run's seed has streams of its own. Those below 2^32 are for routes and profiles.
inline constexpr std::uint64_t kFirstKernelNoiseStream = std::uint64_t{1} << 32;  // one for each rank
inline constexpr std::uint64_t kMessageNoiseStream = std::uint64_t{1} << 33;
inline constexpr std::uint64_t kFirstNodeNoiseStream = std::uint64_t{1} << 34;  // one for each rank
inline constexpr std::uint64_t kFirstEntropyStream = std::uint64_t{1} << 35;    // one for each rank
inline constexpr std::uint64_t kDetourStream = ~std::uint64_t{0};

class Random {
 public:
  // Streams of one seed are independent, so that a draw by one rank never shifts another's.
  explicit Random(std::uint64_t seed = 0, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  // In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // In [0, bound).
  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(next()) * bound) >> 64);
  }

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t state_;
};

}  // namespace emu
