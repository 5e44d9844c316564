#include "preload/core/host_core.h"

#include <algorithm>
#include <ctime>

#include "calib/core_speed.h"
#include "preload/core/interposing.h"

namespace emu::shim {

Nanoseconds read_host_clock() {
  timespec time{};
  EMU_REAL(clock_gettime)(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void HostCore::probe(double reading_cost) {
  constexpr long kDependentTurns = 100, kArithmeticTurns = 600;
  constexpr double kSteady = 1.02, kQuiet = 1.04, kFullyShared = 1.5;
  const Nanoseconds start = read_host_clock();
  run_dependent_loop(kDependentTurns);
  const Nanoseconds middle = read_host_clock();
  run_arithmetic_loop(kArithmeticTurns);
  probed_at_ = read_host_clock();

  // A coarse clock may show no time at all.
  const auto time_of = [&](Nanoseconds span) {
    return std::max(static_cast<double>(span) - reading_cost, 1.0);
  };
  const double cycle = time_of(middle - start) / (kDependentTurns * kCyclesPerTurn);
  const double turn = time_of(probed_at_ - middle) / kArithmeticTurns;
  const auto latest = [this](std::size_t back) {
    return cycle_times_[(probes_ + kRemembered - back) % kRemembered];
  };
  // An interrupt lengthens one probe, and a change of the clock all that follow.
  gigahertz_ = 1 / (probes_ < 2 ? cycle : std::min(cycle, std::max(latest(1), latest(2))));
  cycle_times_[probes_ % kRemembered] = cycle;
  turn_times_[probes_ % kRemembered] = turn;
  mean_gigahertz_ += (gigahertz_ - mean_gigahertz_) / static_cast<double>(++probes_);
  if (probes_ < kRemembered) return;

  std::array turns = turn_times_;
  std::ranges::sort(turns);
  const auto [shortest, longest] = std::ranges::minmax(cycle_times_);
  const double cycles = turns[kRemembered / 2] / shortest;
  // Interrupts can make a few probes show too few cycles, but not steadily.
  constexpr double kForgetting = 1.001;
  glimpsed_cycles_ = std::min(kForgetting * glimpsed_cycles_, cycles);
  if (turns.back() < kSteady * turns.front() && longest < kSteady * shortest &&
      cycles < kSteady * glimpsed_cycles_) {
    fewest_cycles_ = has_been_steady_ ? std::min(fewest_cycles_, cycles) : cycles;
    has_been_steady_ = true;
  }
  if (!has_been_steady_) fewest_cycles_ = glimpsed_cycles_;
  contention_ = std::clamp((turn * gigahertz_ / fewest_cycles_ - kQuiet) / (kFullyShared - kQuiet), 0.0, 1.0);
}

CoreSpeed HostCore::usual_speed() const { return {mean_gigahertz_, double{kFlopsPerTurn} / fewest_cycles_}; }

}  // namespace emu::shim
