// The model of one kernel, fitted while the program runs.
//
// No polynomial fits both a call that stays in the cache and one that does not. So shapes are divided into
// classes, narrow enough that time is proportional to work within each, and a call is only ever predicted
// from samples of its own class.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "libemu/compute/kernel_costs.h"
#include "libemu/compute/sampler.h"

namespace emu {

// The smallest size in the class of this one: four classes to each doubling up to 1,024, and then one.
std::int64_t class_floor(std::int64_t size);

class KernelSamples {
 public:
  struct ShapeClass {
    KernelShape floor;
    Estimate estimate;
    std::int64_t calls = 0;
    double work = 0;  // of all those calls
  };

  // The work of a call is m·n·k, or n·k if its matrix is a band.
  explicit KernelSamples(bool is_banded = false) : is_banded_(is_banded) {}
  double work(KernelShape shape) const;

  // Counts a call, whose dimensions are positive and below 2^32. Calls share samples only if they agree in
  // `variant`, which stands for whatever else changes their speed, and in `rank`.
  ShapeClass& count_call(KernelShape shape, std::uint16_t variant = 0, int rank = 0);

  // The kernel's entry in a platform file, for cores that are `speed` times as fast. Empty without a sample.
  std::string as_rules(std::string_view name, double speed) const;

 private:
  bool is_banded_;
  std::unordered_map<std::uint64_t, ShapeClass> classes_;
};

}  // namespace emu
