#include "libemu/compute/kernel_samples.h"
#include "tests/support/catch.h"

using namespace emu;

namespace {

// Alternates between two times.
int samples_until_stable(Seconds one, Seconds other) {
  Estimate estimate;
  while (!estimate.is_stable()) estimate.add(estimate.samples() % 2 == 0 ? one : other);
  return estimate.samples();
}

}  // namespace

TEST_CASE("the first sample counts only while it is alone", "[sampler]") {
  Estimate estimate;
  CHECK(estimate.mean() == 0);
  estimate.add(100, 4);
  CHECK(estimate.mean() == 25);
  estimate.add(2, 2);
  estimate.add(12, 4);
  CHECK(estimate.mean() == 2);
}

TEST_CASE("sampling ends when the standard error is 1%, or when more would cost too much", "[sampler]") {
  CHECK(samples_until_stable(0.01, 0.01) == 1 + 4);
  // With n samples 4.4% to either side, the error is 4.4% / sqrt(n - 1), and a little more if n is odd.
  CHECK(samples_until_stable(0.956e-3, 1.044e-3) == 1 + 21);
  CHECK(samples_until_stable(30e-6, 30e-6) == 1 + 34);  // a millisecond in all
  CHECK(samples_until_stable(1e-6, 3e-6) == 1 + 200);
  CHECK(samples_until_stable(1, 3) == 1 + 10);
}

TEST_CASE("a rare slow sample is left out only if an interrupt can explain it", "[sampler]") {
  const auto mean = [](Seconds usual) {
    Estimate estimate;
    for (int i = 0; i < 11; ++i) estimate.add(i == 3 ? 101 * usual : usual);
    return estimate.mean() / usual;
  };
  CHECK(mean(1e-7) == Approx(1));
  CHECK(mean(1e-2) == Approx(11));
}

TEST_CASE("calls share samples only within a class, a variant and a rank", "[sampler]") {
  for (const auto& [size, floor] :
       {std::pair{1, 1}, {3, 3}, {7, 7}, {9, 8}, {23, 20}, {1023, 896}, {2047, 1024}})
    CHECK(class_floor(size) == floor);

  KernelSamples samples;
  for (std::int64_t size = 1; size <= INT32_MAX; size += 1 + size / 9) {
    if (size > 1 && class_floor(size) == class_floor(size - 1)) continue;
    CHECK(samples.count_call({size, 5, 6}).calls == 1);
  }
  samples.count_call({20, 20, 20});
  CHECK(samples.count_call({23, 21, 22}).calls == 2);
  CHECK(samples.count_call({20, 20, 24}).calls == 1);
  CHECK(samples.count_call({20, 20, 20}, 1).calls == 1);
  CHECK(samples.count_call({20, 20, 20}, 0, 1).calls == 1);
}

TEST_CASE("a saved rule weighs variants by their work, and follows the cores' speed", "[sampler]") {
  KernelSamples samples(true);
  CHECK(samples.as_rules("dgbmv", 2).empty());
  samples.count_call({8, 10, 1}).estimate.add(1e-9);
  samples.count_call({8, 10, 1});
  samples.count_call({8, 10, 1}, 1).estimate.add(4e-9);
  samples.count_call({2, 2, 1}).estimate.add(8e-9);
  CHECK(samples.as_rules("dgbmv", 2) ==
        "dgbmv = [\n"
        "  { above = { m = 7, n = 9 }, per_nk = \"1000 ps\" },  # 2 of 3 calls sampled\n"
        "  { per_nk = \"4000 ps\" },  # 1 of 1 calls sampled\n"
        "]\n");
}
