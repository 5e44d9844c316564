#include "preload/core/stopwatch.h"

#include <utility>

#include "launcher/settings.h"
#include "preload/core/measure.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

PerRank<int> running_watches;

void measure_if_watched(int rank) {
  const int* watches = running_watches.find(rank);
  detail::measuring = watches && *watches > 0;
}

void count_watches(int change) {
  running_stopwatches += change;
  if (settings().compute == ComputeMode::Measure) return;
  static bool prepared = false;
  if (!std::exchange(prepared, true)) {
    start_measuring();
    add_switch_hook({.enter = measure_if_watched});
  }
  *running_watches += change;
  measure_if_watched(current_rank());
}

}  // namespace

void Stopwatch::start() {
  count_watches(1);
  started_at_ = current_actor().clock;
}

Seconds Stopwatch::stop() const {
  count_watches(-1);
  return current_actor().clock - started_at_;
}

}  // namespace emu::shim
