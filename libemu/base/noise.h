// The scatter of measured durations: nothing is much faster than usual, and a few are much slower.
#pragma once

#include "libemu/base/random.h"

namespace emu {

// Half-normal, shifted and scaled to a mean of 0 and a standard deviation of 1. It is above kLeastNoise.
double draw_noise(Random& random);

inline constexpr double kLeastNoise = -4.0 / 3;

}  // namespace emu
