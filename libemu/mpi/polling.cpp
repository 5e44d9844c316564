#include "libemu/mpi/polling.h"

#include <algorithm>
#include <utility>

namespace emu::mpi {
namespace {

// A loop that no arrival wakes overshoots by at most one part in this many of its wait.
constexpr std::uint32_t kPrecision = 1024;
constexpr std::int64_t kMostCallsBetweenProofs = 1 << 20;
// Less than this between two polls is the loop itself.
constexpr Seconds kShortestWork = 1e-6;

}  // namespace

Seconds IdleLoop::after_poll(bool reads_outside) {
  ++calls_;
  ++turn_.calls;
  turn_.polls = true;
  if (polls_++ == 0) next_proof_ = std::min(next_proof_, calls_ + kCallsBeforeProof);
  turn_.reads_outside |= reads_outside;
  return std::exchange(skip_, 0);
}

Seconds IdleLoop::after_other_call(const Turn& call) {
  // Programs time their work all the while, and few of those readings are a wait.
  constexpr std::int64_t kReadingsBeforeProof = 4096;
  if (calls_++ == 0 && call.reads_clock) next_proof_ = kReadingsBeforeProof;
  ++turn_.calls;
  turn_.reads_clock |= call.reads_clock;
  turn_.sleeps |= call.sleeps;
  // Only a poll can be woken by an arrival, so a loop that has one does its skipping there.
  return skips_at_poll_ ? 0 : std::exchange(skip_, 0);
}

bool IdleLoop::repeats_poll(std::uint64_t place, Seconds began, Seconds now) {
  const bool is_same = std::exchange(last_place_, place) == place;
  // Any other loop of such a program soon ends by itself, and is not worth a proof.
  constexpr std::int64_t kTrustedPollsBeforeProof = 4096;
  if (polls_ < kTrustedPollsBeforeProof && !is_in_proof_) next_proof_ = calls_ + kCallsBeforeProof;
  return began - std::exchange(last_poll_, now) < kShortestWork && is_same;
}

void IdleLoop::give_up_proof() {
  stop_idling();
  is_in_proof_ = false;
  next_proof_ = calls_ + std::min(calls_, kMostCallsBetweenProofs);
}

void IdleLoop::stop_idling() {
  idle_since_ = -1;
  idle_turns_ = 0;
  skip_ = 0;
}

void IdleLoop::proved_idle(Seconds now, bool reads_outside, bool has_company) {
  const Turn turn = std::exchange(turn_, {});
  if (!is_idle()) idle_since_ = now;
  idle_turns_ = std::min(idle_turns_ + 1, kPrecision);
  skips_at_poll_ = turn.polls;
  has_strayed_ = false;
  // A sleeper would be woken sooner than it looks again, which stops mattering after enough turns.
  needs_time_ = !turn.polls || turn.reads_clock || turn.reads_outside || reads_outside ||
                (turn.sleeps && idle_turns_ < kPrecision);
  const bool is_woken = !needs_time_ && !has_company;
  // Waiting with no alarm lets the engine report a deadlock.
  const bool is_hopeless = !turn.reads_clock && idle_for(now) >= kForever;
  // A loop may learn of its end before its poll and act on that after it, and so skip once more.
  const Seconds step = idle_for(now) / kPrecision / (turn.polls ? 2 : 1);
  skip_ = is_woken || is_hopeless ? kInfinity : idle_turns_ == kPrecision ? step : 0;
}

}  // namespace emu::mpi
