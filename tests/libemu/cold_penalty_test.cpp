// Bursts of known work, of which the cold ones take a known time longer.
#include "libemu/compute/cold_penalty.h"

#include <cmath>
#include <functional>

#include "libemu/base/random.h"
#include "tests/support/catch.h"

using namespace emu;

namespace {

// No cold burst does the same work as the warm one after it.
ColdPenalty learnt_from(int pairs, const std::function<double(int pair)>& work,
                        const std::function<double(double warm)>& when_cold) {
  Random random(1);
  const auto draw = [&](int pair) { return work(pair) * (0.9 + 0.2 * random.uniform()); };
  ColdPenalty penalty;
  for (int pair = 0; pair < pairs; ++pair) {
    penalty.add_cold(when_cold(draw(pair)));
    penalty.add_warm(draw(pair));
  }
  return penalty;
}

double constant(int) { return 10e3; }
double slower(double warm) { return 1.5 * warm + 2e3; }

double corrected(const ColdPenalty& penalty, double cold) { return cold - penalty.in(cold).value_or(NAN); }

}  // namespace

TEST_CASE("a few bursts do not tell what the cold costs") {
  CHECK_FALSE(ColdPenalty().in(10e3));
  CHECK_FALSE(learnt_from(3, constant, slower).in(10e3));
  CHECK(corrected(learnt_from(16, constant, slower), slower(10e3)) == Approx(10e3).epsilon(0.1));
}

TEST_CASE("each level of a multigrid cycle loses its own penalty, whichever came last") {
  const auto work_on = [](int level) { return 2e3 * std::pow(4, level); };
  const ColdPenalty penalty = learnt_from(
      2000, [&](int pair) { return work_on(pair / 100 % 4); }, slower);
  for (int level = 0; level < 4; ++level)
    CHECK(corrected(penalty, slower(work_on(level))) == Approx(work_on(level)).epsilon(0.05));
}

TEST_CASE("a cold burst far beyond all others keeps its excess") {
  CHECK(corrected(learnt_from(500, constant, slower), 5e6) == Approx(5e6).epsilon(0.002));
}

TEST_CASE("warming that makes bursts slower is not charged to the cold ones") {
  CHECK(learnt_from(500, constant, [](double warm) { return warm / 2; }).in(5e3) == 0);
}
