#include <algorithm>
#include <cmath>

#include "libemu/compute/memory_domain.h"
#include "libemu/compute/traffic_curve.h"
#include "libemu/net/endpoints.h"
#include "tests/support/catch.h"

using namespace emu;

namespace {

Approx near(double value) { return Approx(value).epsilon(1e-6); }

struct Load {
  Seconds start, alone;
  BytesPerSecond demand;
};

// A domain of 100 B/s, whose cores can each stream 80.
std::vector<Seconds> ends_of(const std::vector<Load>& loads, const SteadyDraw* steady = nullptr) {
  struct TimedDraw : Draw {
    const Engine* engine = nullptr;
    Seconds* end = nullptr;
  };
  Engine engine;
  MemoryDomain domain(engine, 100);
  if (steady) domain.watch(*steady);
  std::vector<TimedDraw> draws(loads.size());
  std::vector<Seconds> ends(loads.size());
  for (std::size_t i = 0; i < loads.size(); ++i) {
    draws[i].left = loads[i].alone;
    draws[i].demand = loads[i].demand;
    draws[i].waiting_share = loads[i].demand / 80;
    draws[i].engine = &engine;
    draws[i].end = &ends[i];
    draws[i].on_end = [](Draw& draw) {
      *static_cast<TimedDraw&>(draw).end = static_cast<TimedDraw&>(draw).engine->now();
    };
    domain.start(draws[i], loads[i].start);
  }
  engine.run();
  return ends;
}

// Watches of code that goes round so many bytes, at 10 in a nanosecond.
TrafficCurve sweeping(double bytes) {
  TrafficCurve curve;
  for (int step = 0; step < TrafficCurve::kSteps; ++step) {
    const double age = step * TrafficCurve::kStep, seen = std::min(10 * age, bytes);
    const double added = std::min(10 * TrafficCurve::kStep, bytes - seen);
    curve.add({age, TrafficCurve::kStep, seen, added, static_cast<int>(added / 1000)}, 1);
  }
  return curve;
}

}  // namespace

TEST_CASE("a burst that is charged next to nothing does not raise the rate of traffic") {
  TrafficCurve curve;
  curve.absorb(sweeping(1e9), 1e-9);
  CHECK(curve.rate_beyond(1e6) == 0);
  curve.absorb(sweeping(1e9), 1);
  CHECK(curve.rate_beyond(1e6) == near(10));
}

TEST_CASE("work that together fits the memory is not slowed") {
  CHECK(ends_of({{0, 1, 80}, {0, 2, 20}}) == std::vector<Seconds>{1, 2});
}

TEST_CASE("streams share the memory while they overlap") {
  const std::vector<Seconds> ends = ends_of({{0, 2, 80}, {1, 1, 80}, {10, 1, 80}});
  CHECK(ends[0] == near(1 + 80.0 / 50));
  CHECK(ends[1] == near(1 + 80.0 / 50));
  CHECK(ends[2] == near(11));
}

TEST_CASE("beside streams, only the part of some work that waits for memory lengthens") {
  // The factor f with 160 / f + 80 / (1 + f) = 100 is (7 + sqrt(209)) / 10.
  const std::vector<Seconds> ends = ends_of({{0, 100, 80}, {0, 100, 80}, {0, 1, 40}});
  CHECK(ends[2] == near(0.5 + 0.5 * (7 + std::sqrt(209.0)) / 10));
}

TEST_CASE("steady work takes its part first, but no more than an even share") {
  const SteadyDraw light{0, 10, 400}, heavy{0, 10, 900};
  CHECK(ends_of({{0, 1, 80}}, &light)[0] == near(80.0 / 60));
  CHECK(ends_of({{0, 1, 80}}, &heavy)[0] == near(80.0 / 50));
}

TEST_CASE("only what does not fit a cache is traffic") {
  CHECK(sweeping(1e9).rate_beyond(2e6) == near(10));
  CHECK(sweeping(6e6).rate_beyond(2e6) == near(10));
  CHECK(sweeping(1e6).rate_beyond(2e6) == 0);
  CHECK(sweeping(5e6).rate_beyond(30e6) == 0);
}

TEST_CASE("a server delays each task by what it did for others meanwhile") {
  Server server;
  CHECK(server.serve(5, 1) == 6);
  CHECK(server.serve(0, 10) == 11);
  CHECK(server.serve(10.5, 1) == 12);
  CHECK(server.serve(20, 1) == 21);
}
