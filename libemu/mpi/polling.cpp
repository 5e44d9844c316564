#include "libemu/mpi/polling.h"

#include <algorithm>
#include <bit>

namespace emu::mpi {
namespace {

// Less than this between two calls is the loop itself, as measured on a cold cache.
constexpr Seconds kShortestWork = 1e-6;
// A counter in a global or on the heap escapes the fingerprint, so short loops are always left exact.
constexpr std::int64_t kAlwaysExactPolls = 16;
// A loop that watches the clock overshoots its deadline by at most this share of its wait.
constexpr double kOvershoot = 1.0 / 1024;

// Polynomial growth: a wait of any length ends soon, yet a loop a little over the limit is hardly inflated.
double stretch(std::int64_t calls, std::int64_t patience) {
  const double excess = static_cast<double>(calls) / static_cast<double>(patience);
  return excess * excess * excess * excess;
}

}  // namespace

std::int64_t IdleLoop::patience(int ranks) {
  return std::clamp<std::int64_t>(40'000'000 / ranks, 2'000, 2'000'000);
}

void IdleLoop::count_call(Seconds now) {
  if (now - accounted_until_ > kShortestWork) calls_ = 0;
  accounted_until_ = now;
  if (calls_++ > 0) return;
  started_ = now;
  polls_ = 0;
  repeats_ = reads_clock_ = false;
}

Seconds IdleLoop::after_poll(Seconds now, std::uint64_t fingerprint, std::int64_t patience) {
  count_call(now);
  // Brent's method finds a cycle of any length, as when several requests are tested in turn.
  if (polls_ > 0 && fingerprint == remembered_) repeats_ = true;
  if (std::has_single_bit(static_cast<std::uint64_t>(++polls_))) remembered_ = fingerprint;

  const Seconds waited = now - started_;
  if (repeats_ && polls_ > kAlwaysExactPolls) return reads_clock_ ? waited * kOvershoot : 3 * waited;
  if (polls_ <= patience) return 0;
  return std::min(waited * kOvershoot, kShortestWork * (stretch(polls_, patience) - 1));
}

Seconds IdleLoop::after_clock_read(Seconds now, Seconds cost, std::int64_t patience) {
  count_call(now);
  reads_clock_ = true;
  // Only a poll can be woken by an arrival, so a loop that has one does its skipping there.
  if (calls_ <= patience || polls_ > 0) return cost;
  return std::clamp(cost * stretch(calls_, patience), cost, cost + (now - started_) * kOvershoot);
}

}  // namespace emu::mpi
