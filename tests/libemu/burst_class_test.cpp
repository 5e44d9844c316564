// A made-up host, noisier than those that we have measured, runs steps whose true length is known.
#include "libemu/compute/burst_class.h"

#include <functional>
#include <random>

#include "tests/support/catch.h"

using namespace emu;

namespace {

constexpr int kRanks = 1024, kSteps = 60;

class NoisyHost {
 public:
  explicit NoisyHost(bool shows_contention) : shows_contention_(shows_contention) {}

  Burst time(int rank, double work) {
    // A neighbour comes and goes, interrupts strike 250 times a second, and long stalls twice.
    if (draw() < work / (is_shared_ ? 5e6 : 50e6)) is_shared_ = !is_shared_;
    double length = work * (1 + 0.01 * draw()) * (is_shared_ ? 1.1 + 0.3 * draw() : 1);
    if (draw() < 250e-9 * work) length += 3e3 + 15e3 * draw();
    if (draw() < 2e-9 * work) length += 1e6 * draw();
    return {rank, length, is_shared_ && shows_contention_ ? 1.0 : 0.0};
  }

 private:
  double draw() { return std::generate_canonical<double, 53>(random_); }

  std::mt19937_64 random_{1};
  bool shows_contention_;
  bool is_shared_ = false;
};

// The time of all steps, each as long as its slowest rank, over the truth.
double charged_over_true(const std::function<double(int rank, int step)>& work,
                         bool shows_contention = true) {
  NoisyHost host(shows_contention);
  HostNoise noise;
  BurstClass bursts;
  double charged = 0, truth = 0;
  for (int step = 0; step < kSteps; ++step) {
    double longest = 0, truly_longest = 0;
    for (int rank = 0; rank < kRanks; ++rank) {
      const double own = work(rank, step);
      longest = std::max(longest, bursts.work_in(host.time(rank, own), noise));
      truly_longest = std::max(truly_longest, own);
    }
    charged += longest;
    truth += truly_longest;
  }
  return charged / truth;
}

const auto kRight = Approx(1).margin(0.05);

}  // namespace

TEST_CASE("noise does not become imbalance, and imbalance stays") {
  const double length = GENERATE(50e3, 200e3, 10e6);
  CAPTURE(length);
  CHECK(charged_over_true([=](int, int) { return length; }) == kRight);
  CHECK(charged_over_true([=](int rank, int) { return rank % 100 == 37 ? 1.1 * length : length; }) == kRight);
  CHECK(charged_over_true([=](int rank, int step) { return rank == step * 7 ? 2 * length : length; }) ==
        kRight);
  CHECK(charged_over_true([=](int rank, int) { return length * (1 + rank % 17 / 8.0); }) == kRight);
  CHECK(charged_over_true([=](int, int step) { return length * (2 - step / 60.0); }) == kRight);
}

// As timed, the steps would be 1.4 times too long.
TEST_CASE("noise that no probe shows is mostly removed too") {
  const double length = GENERATE(50e3, 200e3, 10e6);
  CAPTURE(length);
  CHECK(charged_over_true([=](int, int) { return length; }, false) == Approx(1).margin(0.15));
}

TEST_CASE("work that varies at random keeps its spread") {
  std::mt19937_64 random(2);
  const auto work = [&](int, int) {
    return 200e3 * (0.7 + 0.6 * std::generate_canonical<double, 53>(random));
  };
  CHECK(charged_over_true(work) == Approx(1).margin(0.08));
}

TEST_CASE("a rank's rare long burst is work") {
  // It cannot be known just how much a neighbour slowed that one burst.
  const auto work = [](int rank, int step) { return rank == 0 && step == 30 ? 50e6 : 200e3; };
  CHECK(charged_over_true(work) == Approx(1).margin(0.15));
}

TEST_CASE("ranks that do double in the same step make it twice as long, and no more") {
  HostNoise noise;
  BurstClass bursts;
  double longest = 0;
  for (int rank = 0; rank < kRanks; ++rank)
    longest = std::max(longest, bursts.work_in({rank, rank % 64 == 63 ? 2e6 : 1e6}, noise));
  CHECK(longest == Approx(2e6));
}

TEST_CASE("a class with few bursts is judged by its relatives, until it shows itself to differ") {
  HostNoise noise;
  BurstClass interior;
  for (int rank = 0; rank < 100; ++rank) interior.work_in({rank, 1e6}, noise);

  BurstClass disturbed(&interior), slower(&interior), unlike(&interior), shorter(&interior);
  CHECK(disturbed.work_in({100, 1.4e6}, noise) == Approx(1e6));
  CHECK(disturbed.work_in({100, 1e6}, noise) == Approx(1e6));
  CHECK(disturbed.work_in({100, 1.4e6}, noise) == Approx(1e6));
  slower.work_in({101, 1.4e6}, noise);
  CHECK(slower.work_in({101, 1.4e6}, noise) == Approx(1.4e6));
  CHECK(unlike.work_in({102, 2e6}, noise) == Approx(2e6));
  CHECK(shorter.work_in({103, 0.5e6}, noise) == Approx(0.5e6));
}

TEST_CASE("a loop's own few instructions cost nothing, and short work its warm time") {
  HostNoise noise;
  BurstClass empty, brief;
  double of_empty = 0, of_brief = 0;
  for (int turn = 0; turn < 10'000; ++turn) {
    const bool is_cold = turn % 10 == 9;
    of_empty += empty.work_in({0, is_cold ? 300.0 : turn % 20, 0, is_cold}, noise);
    of_brief += brief.work_in({0, is_cold ? 800.0 : 300, 0, is_cold}, noise);
  }
  CHECK(of_empty == 0);
  CHECK(of_brief == Approx(300 * 10'000));
}

TEST_CASE("cold caches do not explain a burst that is a thousand times as long as the others") {
  const double usual = GENERATE(300.0, 20e3);
  HostNoise noise;
  BurstClass bursts;
  for (int turn = 0; turn < 1000; ++turn) bursts.work_in({turn % 10, usual}, noise);
  CHECK(bursts.work_in({0, 3 * usual, 0, true}, noise) == Approx(usual));
  CHECK(bursts.work_in({0, 50e6, 0, true}, noise) == Approx(50e6));
}

TEST_CASE("the scatter of what cold caches cost does not become imbalance") {
  constexpr double kWork = 10e3, kPenalty = 15e3;
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> scatter(0, 0.3);
  HostNoise noise;
  BurstClass bursts;
  for (int rank = 0; rank < 32; ++rank) bursts.work_in({rank, kWork}, noise);
  double longest = 0;
  for (int rank = 32; rank < kRanks; ++rank) {
    const Burst cold{rank, kWork + kPenalty * (scatter(random) - 1), 0, false, kPenalty};
    longest = std::max(longest, bursts.work_in(rank % 16 == 0 ? Burst{rank, kWork} : cold, noise));
  }
  CHECK(longest / kWork == kRight);
}
