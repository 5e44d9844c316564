// Follows the speed of the host's core, by timing a few short loops now and then.
//
// Its clock changes from one millisecond to the next. And a core has two hardware threads, of which the other
// may be busy with somebody else's work: code that keeps the core full then takes up to twice as long.
#pragma once

#include <array>
#include <cstdint>

#include "libemu/platform/platform.h"

namespace emu::shim {

using Nanoseconds = std::int64_t;

Nanoseconds read_host_clock();

class HostCore {
 public:
  // Takes about three microseconds. `reading_cost` is that of the clock.
  void probe(double reading_cost);

  Nanoseconds probed_at() const { return probed_at_; }

  // At the last probe. The second is from 0 to 1.
  double gigahertz() const { return gigahertz_; }
  double contention() const { return contention_; }

  bool has_been_steady() const { return has_been_steady_; }

  // False until the core has been seen at a steady speed.
  bool is_quiet() const { return has_been_steady_ && contention_ == 0; }

  // With the core to itself, at its mean clock.
  CoreSpeed usual_speed() const;

 private:
  static constexpr std::size_t kRemembered = 5;

  std::array<double, kRemembered> cycle_times_{};
  std::array<double, kRemembered> turn_times_{};
  std::array<double, kRemembered> lookahead_times_{};
  std::size_t probes_ = 0;
  Nanoseconds probed_at_ = 0;
  double gigahertz_ = 1;
  double contention_ = 0;
  double fewest_cycles_ = kInfinity;  // for a turn of the arithmetic loop
  double glimpsed_cycles_ = kInfinity;
  double fewest_for_lookahead_ = kInfinity;
  double mean_gigahertz_ = 1;
  bool has_been_steady_ = false;
};

}  // namespace emu::shim
