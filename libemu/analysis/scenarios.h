// The other machines on which the analysis times the same run, all at once.
//
// Each actor has a clock in every scenario. A wait ends there at the later of the actor's clock and the
// message's, as it does in the run, so a change that moves the critical path is seen to.
#pragma once

#include <emmintrin.h>

#include <array>

#include "libemu/base/quantities.h"

namespace emu::analysis {

// The rungs of both ladders grow by this factor.
constexpr double kRungRatio = 2;
constexpr int kLatencyRungs = 20;
constexpr int kStretchRungs = 13;

enum Scenario : int {
  IdealNetwork,  // calls and messages take no time
  NoComputation,
  HalfLatency,
  DoubleBandwidth,
  NoContention,
  HalfOverheads,
  DoubleMemoryBandwidth,
  MoreLatency,
  LessBandwidth = MoreLatency + kLatencyRungs,
  Scenarios = LessBandwidth + kStretchRungs,
};

template <int kRungs>
constexpr std::array<double, kRungs> ladder_from(double lowest) {
  std::array<double, kRungs> rungs{lowest};
  for (int i = 1; i < kRungs; ++i) rungs[i] = rungs[i - 1] * kRungRatio;
  return rungs;
}

// Added to each message between hosts.
constexpr auto kAddedLatencies = ladder_from<kLatencyRungs>(1e-7);
// The fractions by which its bytes take longer.
constexpr auto kStretches = ladder_from<kStretchRungs>(0.04);

// By how much each scenario's clock is later than the run's. Time that all of them spend alike changes none.
// Left to itself, the compiler would take them one by one, and copy them with a slow instruction.
struct alignas(16) Lags : std::array<Seconds, Scenarios> {
  Lags() : array{} {}
  Lags(const Lags& other) : array{} { *this = other; }
  ~Lags() = default;

  Lags& operator=(const Lags& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    set_pairs([&](int first) { return other.pair_at(first); });
    return *this;
  }

  void take_later(Seconds own_shift, const Lags& other, Seconds others_shift) {
    set_pairs([&](int first) {
      return _mm_max_pd(pair_at(first) + own_shift, other.pair_at(first) + others_shift);
    });
  }

 private:
  __m128d pair_at(int first) const { return _mm_load_pd(data() + first); }

  [[gnu::always_inline]] void set_pairs(auto pair) {
    static_assert(Scenarios % 2 == 0);
#pragma GCC unroll 32
    for (int first = 0; first < Scenarios; first += 2) _mm_store_pd(data() + first, pair(first));
  }
};

}  // namespace emu::analysis
