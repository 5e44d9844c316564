#include "preload/core/host_core.h"

#include <algorithm>
#include <ctime>

#include "calib/core_speed.h"
#include "preload/core/interposing.h"

namespace emu::shim {
namespace {

// Its turns overlap as far as the core can look ahead. A core halves that window while its other hardware
// thread is awake, even if that one only waits for memory and leaves the arithmetic alone.
void run_lookahead_loop(long turns) {
  long value = 0;
  asm volatile(
      ".p2align 6\n"
      "1: mov $3, %k1\n"
      ".rept 24; imul %1, %1; .endr\n"
      ".rept 100; nop; .endr\n"
      "dec %0; jnz 1b"
      : "+r"(turns), "+r"(value)
      :
      : "cc");
}

template <std::size_t kSize>
double median_of(std::array<double, kSize> values) {
  std::ranges::sort(values);
  return values[kSize / 2];
}

}  // namespace

Nanoseconds read_host_clock() {
  timespec time{};
  EMU_REAL(clock_gettime)(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

void HostCore::probe(double reading_cost) {
  constexpr long kLookaheadTurns = 60;
  constexpr double kSteady = 1.02, kQuiet = 1.25, kFullyShared = 1.5;
  const Nanoseconds start = read_host_clock();
  run_dependent_loop(kDependentTurns);
  const Nanoseconds middle = read_host_clock();
  run_arithmetic_loop(kArithmeticTurns);
  const Nanoseconds late = read_host_clock();
  run_lookahead_loop(kLookaheadTurns);
  probed_at_ = read_host_clock();

  // A coarse clock may show no time at all.
  const auto time_of = [&](Nanoseconds span) {
    return std::max(static_cast<double>(span) - reading_cost, 1.0);
  };
  const double cycle = time_of(middle - start) / (kDependentTurns * kCyclesPerTurn);
  const double turn = time_of(late - middle) / double{kArithmeticTurns};
  const double lookahead = time_of(probed_at_ - late);
  const auto latest = [this](std::size_t back) {
    return cycle_times_[(probes_ + kRemembered - back) % kRemembered];
  };
  // An interrupt lengthens one probe, and a change of the clock all that follow.
  gigahertz_ = 1 / (probes_ < 2 ? cycle : std::min(cycle, std::max(latest(1), latest(2))));
  cycle_times_[probes_ % kRemembered] = cycle;
  turn_times_[probes_ % kRemembered] = turn;
  lookahead_times_[probes_ % kRemembered] = lookahead;
  mean_gigahertz_ += (gigahertz_ - mean_gigahertz_) / static_cast<double>(++probes_);
  if (probes_ < kRemembered) return;

  const auto [fastest, slowest] = std::ranges::minmax(turn_times_);
  const auto [shortest, longest] = std::ranges::minmax(cycle_times_);
  const double cycles = median_of(turn_times_) / shortest;
  const double lookahead_cycles = median_of(lookahead_times_) / shortest;
  // Interrupts can make a few probes show too few cycles, but not steadily.
  constexpr double kForgetting = 1.001;
  glimpsed_cycles_ = std::min(kForgetting * glimpsed_cycles_, cycles);
  if (slowest < kSteady * fastest && longest < kSteady * shortest && cycles < kSteady * glimpsed_cycles_) {
    fewest_cycles_ = has_been_steady_ ? std::min(fewest_cycles_, cycles) : cycles;
    fewest_for_lookahead_ = std::min(has_been_steady_ ? fewest_for_lookahead_ : kInfinity, lookahead_cycles);
    has_been_steady_ = true;
  }
  if (!has_been_steady_) {
    fewest_cycles_ = glimpsed_cycles_;
    fewest_for_lookahead_ = std::min(kForgetting * fewest_for_lookahead_, lookahead_cycles);
  }
  const double slowdown = lookahead * gigahertz_ / fewest_for_lookahead_;
  contention_ = std::clamp((slowdown - kQuiet) / (kFullyShared - kQuiet), 0.0, 1.0);
}

CoreSpeed HostCore::usual_speed() const { return {mean_gigahertz_, double{kFlopsPerTurn} / fewest_cycles_}; }

}  // namespace emu::shim
