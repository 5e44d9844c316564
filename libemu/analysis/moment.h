// A point in the life of an actor or a message: when it comes in each scenario, and what led to it.
#pragma once

#include <cstdint>

#include "libemu/analysis/path.h"
#include "libemu/analysis/scenarios.h"
#include "libemu/net/network.h"

namespace emu::analysis {

// The time that a message has taken so far.
struct Travel {
  Seconds latency = 0;
  Seconds bandwidth = 0;
  Seconds contention = 0;
  int legs = 0;
  bool is_local = false;

  Seconds total() const { return latency + bandwidth + contention; }

  void add_to(Shares& shares) const {
    shares.messages += legs;
    if (is_local) return static_cast<void>(shares.seconds[WithinHosts] += total());
    shares.seconds[Latency] += latency;
    shares.seconds[Bandwidth] += bandwidth;
    shares.seconds[NetworkContention] += contention;
  }
};

struct Moment {
  Seconds time = 0;
  Path path;           // until `time`, less any travel
  Seconds useful = 0;  // of the rank so far
  int rank = 0;
  bool has_left_window = false;
  Lags lags{};

  // It waits for the other, in every scenario.
  void wait_for(const Moment& other) {
    const Seconds later = std::max(time, other.time);
    lags.take_later(time - later, other.lags, other.time - later);
    if (other.time <= time) return;
    time = later;
    path = other.path;
    useful = other.useful;
    rank = other.rank;
    has_left_window = other.has_left_window;
  }

  void travel(const Travel& leg) {
    time += leg.total();
    lags[IdealNetwork] -= leg.total();
    lags[NoContention] -= leg.contention;
    if (leg.is_local) return;
    // Those who share a link all gain or lose with it.
    const Seconds flowing = leg.bandwidth + leg.contention;
    lags[HalfLatency] -= leg.latency / 2;
    lags[DoubleBandwidth] -= flowing / 2;
#pragma GCC unroll 32
    for (int i = 0; i < kLatencyRungs; ++i) lags[MoreLatency + i] += kAddedLatencies[i];
#pragma GCC unroll 32
    for (int i = 0; i < kStretchRungs; ++i) lags[LessBandwidth + i] += kStretches[i] * flowing;
  }
};

// What a wait can be for.
struct Cause {
  std::int32_t references = 0;
  bool has_arrived = false;
  Travel travel;
  Price price;             // of the leg under way
  Seconds announcing = 0;  // before that could start
  Moment moment;

  static Ref<Cause> at(const Moment& moment);

  void wait_for(const Cause& other) {
    if (other.moment.time > moment.time) travel = other.travel;
    moment.wait_for(other.moment);
  }

  void add(const Travel& leg) {
    moment.travel(leg);
    travel = {travel.latency + leg.latency, travel.bandwidth + leg.bandwidth,
              travel.contention + leg.contention, travel.legs + leg.legs, leg.is_local};
  }
};

void recycle(Cause& cause);

}  // namespace emu::analysis
