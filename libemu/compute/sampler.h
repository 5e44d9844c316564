// Learns what a repeated piece of work takes from its first runs, so that the others can be skipped.
#pragma once

#include "libemu/base/quantities.h"

namespace emu {

class Estimate {
 public:
  // `work` is in any unit to which the time is proportional.
  void add(Seconds time, double work = 1);

  // Whether more samples are not worth their time. That takes at least 5 of them, and at most 201.
  // A few short ones may agree by chance, as the clock is coarse, so they must also add up to `least_time`.
  bool is_stable(Seconds least_time = 1e-3) const;

  // For one unit of work; 0 without a sample. The first sample finds cold caches and unbound symbols, so it
  // counts only while it is alone.
  Seconds mean() const;

  int samples() const { return samples_; }

 private:
  struct Sums {
    int count = 0;
    double rates = 0, squares = 0;
    Seconds time = 0;
  };
  Sums without_outlier() const;

  int samples_ = 0;
  Seconds first_rate_ = 0;
  Sums warm_;
  Seconds highest_rate_ = 0, time_of_highest_ = 0;
};

}  // namespace emu
