#include "libemu/compute/traffic_curve.h"

#include <algorithm>
#include <cmath>

namespace emu {
namespace {

constexpr double kWatch = TrafficCurve::kSteps * TrafficCurve::kStep;
constexpr double kMostWatchesKept = 40;
constexpr double kLeastScale = 0.25;

}  // namespace

void TrafficCurve::add(const Look& look, double weight) {
  Step& step = steps_[std::min(static_cast<int>((look.age + look.length / 2) / kStep), kSteps - 1)];
  step.length += weight * look.length;
  step.seen += weight * look.length * look.seen;
  step.traffic += weight * look.traffic;
  step.lines += look.lines;
  length_ += look.length;
  lines_ += look.lines;
  last_cache_ = -1;
}

void TrafficCurve::absorb(const TrafficCurve& burst, double scale) {
  // Such a burst was mostly the host's noise. Its traffic in so little time would be any rate at all.
  if (scale < kLeastScale) return;
  const double kept = std::min(1.0, kMostWatchesKept * kWatch / std::max(length_, 1.0));
  const double weight = burst.length_ / burst.sum(0, kSteps).length;
  for (int i = 0; i < kSteps; ++i) {
    const Step& added = burst.steps_[i];
    Step& step = steps_[i];
    step = {kept * step.length + weight * scale * added.length,
            kept * step.seen + weight * scale * added.seen, kept * step.traffic + weight * added.traffic,
            kept * step.lines + added.lines};
  }
  length_ = kept * length_ + burst.length_;
  lines_ = kept * lines_ + burst.lines_;
  last_cache_ = -1;
}

bool TrafficCurve::is_known() const {
  constexpr double kEnoughLines = 1000;
  constexpr double kFewestWatches = 6;
  return length_ >= kMostWatchesKept * kWatch ||
         (lines_ >= kEnoughLines && length_ >= kFewestWatches * kWatch);
}

TrafficCurve::Step TrafficCurve::sum(int first, int end) const {
  Step sum;
  for (int i = first; i < end; ++i) {
    const Step& step = steps_[i];
    sum = {sum.length + step.length, sum.seen + step.seen, sum.traffic + step.traffic,
           sum.lines + step.lines};
  }
  return sum;
}

double TrafficCurve::rate_beyond(double cache) const {
  if (cache == last_cache_) return last_rate_;
  // Code that has not filled the cache by the middle of a watch is judged by what it still adds.
  int first = 1;
  while (first < kSteps / 2 && steps_[first].seen <= cache * steps_[first].length) ++first;

  // A longer stretch of the curve is more precise, unless the code has run out of new memory by then.
  Step best = sum(first, 2 * first);
  for (int end = 2 * first; end < kSteps;) {
    end = std::min(2 * end, kSteps);
    const Step longer = sum(first, end);
    const double margin = 2 / std::sqrt(std::max(best.lines, 1.0));
    if (longer.traffic * best.length < (1 - margin) * best.traffic * longer.length) break;
    best = longer;
  }
  last_cache_ = cache;
  return last_rate_ = best.length > 0 ? best.traffic / best.length : 0;
}

}  // namespace emu
