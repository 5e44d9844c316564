#include "libemu/compute/interruptions.h"

#include <algorithm>
#include <cmath>

#include "libemu/base/noise.h"

namespace emu {

Seconds Interruptions::delay(Seconds start, Seconds length, const NoiseSpec& spec, Random& random) {
  const auto gap = [&] { return -spec.interval * std::log1p(-random.uniform()); };
  constexpr double kMostCounted = 64;
  if (const double expected = length / spec.interval; expected > kMostCounted) {
    const Seconds delay = spec.interruption * (expected + std::sqrt(expected) * draw_noise(random));
    next_ = start + length + delay + gap();
    return delay;
  }
  if (next_ + spec.interruption < start) next_ = start - spec.interruption + gap();
  Seconds delay = 0;
  for (; next_ < start + length + delay; next_ += spec.interruption + gap())
    delay += std::min(spec.interruption, next_ + spec.interruption - start);
  return delay;
}

}  // namespace emu
