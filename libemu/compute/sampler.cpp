#include "libemu/compute/sampler.h"

#include <algorithm>
#include <cmath>

namespace emu {
namespace {

constexpr int kFewestSamples = 4;
constexpr double kStandardError = 0.01;
constexpr Seconds kLongestAccident = 1e-3;
// Work whose time really varies must not be sampled for ever.
constexpr int kMostSamples = 200;
constexpr int kMostLongSamples = 10;
constexpr Seconds kLongTime = 0.1;
// One interrupt or page fault can outweigh all the other samples of a short call.
constexpr double kOutlier = 10;

}  // namespace

void Estimate::add(Seconds time, double work) {
  const Seconds rate = time / work;
  if (samples_++ == 0) {
    first_rate_ = rate;
    return;
  }
  warm_ = {warm_.count + 1, warm_.rates + rate, warm_.squares + rate * rate, warm_.time + time};
  if (rate > highest_rate_) {
    highest_rate_ = rate;
    time_of_highest_ = time;
  }
}

// A long sample is no accident of the host, however rare.
Estimate::Sums Estimate::without_outlier() const {
  const Sums others{warm_.count - 1, warm_.rates - highest_rate_,
                    warm_.squares - highest_rate_ * highest_rate_, warm_.time - time_of_highest_};
  const bool is_outlier = others.count >= kFewestSamples && time_of_highest_ < kLongestAccident &&
                          highest_rate_ > kOutlier * others.rates / others.count;
  return is_outlier ? others : warm_;
}

bool Estimate::is_stable(Seconds least_time) const {
  if (warm_.count < kFewestSamples) return false;
  if (warm_.count >= kMostSamples || (warm_.count >= kMostLongSamples && warm_.time >= kLongTime))
    return true;
  const Sums sums = without_outlier();
  const double mean = sums.rates / sums.count;
  const double variance = std::max(sums.squares - sums.rates * mean, 0.0) / (sums.count - 1);
  return sums.time >= least_time && std::sqrt(variance / sums.count) <= kStandardError * mean;
}

Seconds Estimate::mean() const {
  if (warm_.count == 0) return first_rate_;
  const Sums sums = without_outlier();
  return sums.rates / sums.count;
}

}  // namespace emu
