#include "libemu/mpi/polling.h"

#include <algorithm>
#include <utility>

namespace emu::mpi {
namespace {

// Less than this between two calls is the loop itself, as measured on a cold cache.
constexpr Seconds kShortestWork = 1e-6;
// The host's interrupts are measured as work too, so it takes this much at a stretch to end a loop.
constexpr Seconds kWorkThatEndsLoop = 500e-6;
// Short loops are left exact: there is little to gain.
constexpr std::int64_t kAlwaysExactPolls = 16;
// A loop that watches the clock, or sleeps, overshoots by at most one part in this many of its wait.
constexpr std::int64_t kPrecision = 1024;
// Hashing this much takes about as long as simulating a poll.
constexpr std::size_t kHashedBytesPerPoll = 1024;
// Nobody has come in four months. Waiting with no alarm lets the engine report a deadlock.
constexpr Seconds kForever = 1e7;

// Polynomial growth: a wait of any length ends soon, yet a loop a little over the limit is hardly inflated.
double stretch(std::int64_t calls, std::int64_t patience) {
  const double excess = static_cast<double>(calls) / static_cast<double>(patience);
  return excess * excess * excess * excess;
}

}  // namespace

std::int64_t IdleLoop::patience(int ranks) {
  return std::clamp<std::int64_t>(40'000'000 / ranks, 2'000, 20'000'000);
}

void IdleLoop::slept(Seconds duration) {
  spent(duration);
  loop_.sleeps = true;
}

void IdleLoop::dozed(Seconds duration) {
  spent(duration);
  if (loop_.polls > 0) loop_.skipped += duration;
}

void IdleLoop::leave() {
  wrongly_skipped_ += loop_.skipped;
  loop_ = {};
}

Seconds IdleLoop::work_before_call(Seconds now) {
  const Seconds work = now - std::exchange(accounted_until_, now);
  loop_.recent_work = std::max(0.0, loop_.recent_work + work - kShortestWork);
  if (loop_.recent_work > kWorkThatEndsLoop) leave();
  if (loop_.polls == 0 && loop_.idle_calls == 0) loop_ = {.started = now, .far = {}};
  return work;
}

// Brent's method finds a cycle of any length, as when several requests are tested in turn. The far state is
// costly, so it is compared once for each state remembered, between two visits to that state.
bool IdleLoop::is_back_at_same_state(const Fingerprint& fingerprint) {
  const bool is_back = loop_.polls > 1 && fingerprint.near == loop_.near;
  if (is_back && loop_.polls > kAlwaysExactPolls && !loop_.compared) {
    const std::optional<std::uint64_t> far = fingerprint.far(loop_.polls * kHashedBytesPerPoll);
    loop_.compared = !far || loop_.far;
    loop_.repeats = far && far == loop_.far;
    loop_.far = far;
  }
  if (is_back && loop_.repeats) return true;
  if (loop_.polls >= 2 * loop_.remembered_at) {
    loop_.remembered_at = loop_.polls;
    loop_.near = fingerprint.near;
    loop_.far.reset();
    loop_.compared = loop_.repeats = false;
  }
  return false;
}

Seconds IdleLoop::after_poll(Seconds now, const Fingerprint& fingerprint, std::int64_t patience) {
  const Seconds work = work_before_call(now);
  if (loop_.saw_clock_at == loop_.polls) loop_.skipped = 0;
  ++loop_.polls;
  loop_.idle_calls = 0;

  if (fingerprint.near_is_all && loop_.polls > 1 && fingerprint.near == loop_.near && work < kShortestWork)
    return kInfinity;
  const Seconds waited = now - loop_.started;
  if (is_back_at_same_state(fingerprint) && work < kShortestWork &&
      (!loop_.sleeps || loop_.polls > kPrecision)) {
    if (loop_.saw_clock_at >= loop_.remembered_at) return waited / kPrecision;
    return waited < kForever ? 3 * waited : kInfinity;
  }
  if (loop_.polls <= patience) return 0;
  return std::min(waited / kPrecision, kShortestWork * (stretch(loop_.polls, patience) - 1));
}

Seconds IdleLoop::after_idle_call(Seconds now, Seconds cost, std::int64_t patience) {
  work_before_call(now);
  // Only a poll can be woken by an arrival, so a loop that has one does its skipping there.
  if (++loop_.idle_calls <= patience) return cost;
  const Seconds longest = cost + (now - loop_.started) / kPrecision;
  return std::min(longest, cost + kShortestWork * (stretch(loop_.idle_calls, patience) - 1));
}

}  // namespace emu::mpi
