#include "libemu/analysis/follower.h"

#include <utility>

#include "libemu/base/pool.h"

namespace emu::analysis {
namespace {

Pool<Cause>& causes = *new Pool<Cause>;

}  // namespace

Ref<Cause> Cause::at(const Moment& moment) {
  Cause& cause = causes.acquire();
  cause.has_arrived = false;
  cause.travel = {};
  cause.announcing = 0;
  cause.moment = moment;
  return &cause;
}

void recycle(Cause& cause) {
  cause.moment.path.drop_steps();
  causes.release(cause);
}

void Follower::continue_from(const Follower& other, Seconds clock) {
  const int rank = now_.rank;
  *this = other;
  keep_slack();
  if (std::exchange(now_.rank, rank) != rank) useful_at_posting_ = now_.useful = 0;
  depth = depth_of_call = 0;
  is_in_call = is_polling = false;
  if (clock > now_.time) add(Other, clock - now_.time);
}

void Follower::add(Part part, Seconds duration) {
  now_.time += duration;
  now_.path.end_at(site).seconds[part] += duration;
}

void Follower::compute(Seconds duration, Seconds for_memory) {
  now_.time += duration;
  now_.useful += duration;
  now_.lags[NoComputation] -= duration;
  computed_ += duration - for_memory;
  waited_for_memory_ += for_memory;
}

void Follower::attribute_computation() {
  if (computed_ == 0 && waited_for_memory_ == 0) return;
  Shares& shares = now_.path.end_at(site);
  shares.seconds[Computation] += std::exchange(computed_, 0);
  shares.seconds[MemoryContention] += std::exchange(waited_for_memory_, 0);
}

void Follower::spend(mpi::CauseObserver::Cost cost, Seconds duration, Slowdown slowdown) {
  using enum mpi::CauseObserver::Cost;
  if (duration <= 0) return;
  const Seconds for_memory = std::min(slowdown.delay, duration);
  // Work that fills the bus takes half as long on one that is twice as fast, but no less than it does alone.
  now_.lags[DoubleMemoryBandwidth] -= std::min(for_memory, (slowdown.alone + for_memory) / 2);
  switch (cost) {
    case Program: return compute(duration, for_memory);
    case Storage: return add(Other, duration);
    case Latency:
    case LocalLatency:
      now_.path.end_at(site).seconds[cost == Latency ? Part::Latency : WithinHosts] += duration;
      return now_.travel({.latency = duration, .is_local = cost == LocalLatency});
    case Message: now_.lags[HalfOverheads] -= duration / 2; [[fallthrough]];
    case Library:
      now_.lags[IdealNetwork] -= duration;
      add(Overheads, duration - for_memory);
      if (for_memory > 0) add(MemoryContention, for_memory);
  }
}

void Follower::wait_for(const Cause& cause) {
  const Moment& other = cause.moment;
  const Seconds since = std::max(reached() - other.time, 0.0);
  const bool is_critical = since < slack();
  const Seconds time = is_critical ? reached() - since : now_.time;
  // With no computation to hide a message behind, that scenario would count it twice.
  const Seconds hidden = std::min(now_.useful - useful_at_posting_, cause.travel.total());
  const Seconds uncomputed = std::max(now_.lags[NoComputation] + now_.time - time,
                                      other.lags[NoComputation] + other.time - time - hidden);
  now_.lags.take_later(now_.time - time, other.lags, other.time - time);
  now_.lags[NoComputation] = uncomputed;
  // It may wait for another thread of its own rank, whose work is the rank's too.
  if (other.rank == now_.rank) now_.useful = std::max(now_.useful, other.useful);
  if (!is_critical) return;

  const double left = since / slack();
  inside_ *= left;
  outside_ *= left;
  computed_ = waited_for_memory_ = 0;
  is_polling = false;
  now_.time = time;
  now_.path = other.path;
  cause.travel.add_to(now_.path.end_at(site));
  if (time < window_->from) return;
  // The first hop beyond the window says where the path is at its end.
  if (!other.has_left_window)
    now_.path.note({other.rank, now_.rank, other.time - cause.travel.total(), time});
  now_.has_left_window = time > window_->until;
}

void Follower::keep_slack() {
  if (slack() > kClockRounding * now_.time) {
    compute(outside_, 0);
    const Seconds polled = std::min(inside_, poll_costs);
    spend(mpi::CauseObserver::Cost::Library, polled);
    if (inside_ > polled) add(Other, inside_ - polled);
  } else {
    now_.time += slack();
  }
  inside_ = outside_ = poll_costs = 0;
  is_polling = false;
  if (is_in_call) attribute_computation();
}

}  // namespace emu::analysis
