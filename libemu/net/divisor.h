// Divides by a number known in advance with one multiplication, since routing divides at every hop.
#pragma once

#include <cstdint>

namespace emu {

// Exact for dividends below 2^31: the reciprocal is too large by at most 2^-63, so the quotient is too
// large by less than 2^-32, and it lies at least 1 / divisor below the next integer.
class Divisor {
 public:
  explicit Divisor(std::uint32_t value) : reciprocal_((std::uint64_t{1} << 63) / value + 1), value_(value) {}

  std::uint32_t value() const { return value_; }

  std::uint32_t quotient(std::uint32_t dividend) const {
    return (static_cast<__uint128_t>(reciprocal_) * (std::uint64_t{dividend} * 2)) >> 64;
  }

  std::uint32_t remainder(std::uint32_t dividend) const { return dividend - quotient(dividend) * value_; }

 private:
  std::uint64_t reciprocal_;
  std::uint32_t value_;
};

}  // namespace emu
