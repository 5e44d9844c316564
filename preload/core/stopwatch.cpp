#include "preload/core/stopwatch.h"

#include <algorithm>
#include <utility>

#include "launcher/settings.h"
#include "libemu/memory/backing.h"
#include "libemu/mpi/meter.h"
#include "preload/core/measure.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

PerRank<int> running_watches;

void measure_if_watched(int rank) {
  const int* watches = running_watches.find(rank);
  detail::measuring = watches && *watches > 0;
  detail::update_duties();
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
  has_asked_for_scaled_time = true;
  count_watches(1);
  started_at_ = current_actor().clock;
  account_ = job().nodes.account_of(current_rank());
  if (job().meter) core_seconds_ = job().meter->core_seconds_of_rank();
}

Work Stopwatch::stop() const {
  count_watches(-1);
  if (mpi::Meter* meter = job().meter)
    meter->sampled(current_actor().clock - started_at_, meter->core_seconds_of_rank() - core_seconds_);
  const Nodes::Account account = job().nodes.account_of(current_rank());
  const Seconds surcharge = account.surcharge - account_.surcharge;
  return {std::max(current_actor().clock - started_at_ - surcharge, 0.0), account.traffic - account_.traffic};
}

bool SampledWork::is_stable() const {
  // Traffic takes longer to learn than time.
  constexpr Seconds kTimeToLearnTraffic = 0.05;
  return measures_traffic() ? time_.is_stable(kTimeToLearnTraffic) : time_.is_stable();
}

void SampledWork::prepare_sample() { address_spaces().folding().backing().unfold_start(); }

// The latest sample's traffic is the best known.
void SampledWork::add(const Work& spent, double amount) {
  const Seconds time = spent.alone * relative_speed();
  time_.add(time, amount);
  if (time > 0) traffic_each_second_ = spent.traffic / time;
}

Work SampledWork::predict(double amount) const {
  const Seconds time = time_.mean() * amount;
  return {
      .alone = time / relative_speed(), .traffic = time * traffic_each_second_, .kind = Work::Kind::Timed};
}

}  // namespace emu::shim
