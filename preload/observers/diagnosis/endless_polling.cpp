// A polling loop that changes nothing ends up asleep for good, and the engine sees the deadlock. One that
// counts or reads a clock might stop by itself at its next turn, so all we can do is to lose patience.
//
// We do so only where there is little left to save. A loop that counts is exact up to a limit, and at twice
// that limit its time is already many times too long. A loop that watches the time stays accurate, so it gets
// an hour besides. Only stretches in which nothing but polling goes on are counted: a rank that computes or
// sleeps, or a message on its way, may be what the others wait for.
#include "preload/observers/diagnosis/endless_polling.h"

#include <vector>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/libc/time/rank_time.h"
#include "preload/observers/diagnosis/deadlock.h"

namespace emu::shim {
namespace {

constexpr std::int64_t kPollsOfIdleLoop = 1000;  // work between polls starts the count anew before that
constexpr std::int64_t kTimesPatience = 2;
constexpr Seconds kLongestDeadline = 3600;
// Loops that read the clock and change nothing get this far in a moment: time grows by a share at each turn.
constexpr Seconds kForever = 1e7;
// Or the host's interrupts, measured as work, could keep the hour from ever passing.
constexpr std::int64_t kTimesPatienceAtMost = 25;
constexpr int kRanksPerCall = 1024;  // of judge_polling(), which keeps the cost of looking at them small

struct Seen {
  Seconds clock = 0;
  Seconds slept = 0;
  std::int64_t polls = 0;
  std::uint32_t clock_reads = 0;
};

// Since the last message was sent.
struct Silence {
  std::uint64_t messages = 0;
  int looks = 0;
  std::int64_t polls = 0;
  Seconds duration = 0;
  bool watches_time = false;
};

Silence silence;
Seconds last_look = 0;
int calls_since_look = 0;
bool warned = false;
auto& seen = *new std::vector<Seen>;

void look_at_ranks(const mpi::Job& job) {
  const Seconds now = job.engine.now();
  bool all_idle = silence.looks++ > 0;
  bool watches_time = false;
  std::int64_t polls = 0;
  std::size_t own_events = 0;
  seen.resize(job.size());
  for (int rank = 0; rank < job.size(); ++rank) {
    const mpi::Actor& actor = job.process(rank).main;
    if (actor.finished) continue;
    const Seen is{actor.clock, time_slept_by(rank), actor.idle.polls_in_a_row(), actor.clock_reads};
    const Seen was = std::exchange(seen[rank], is);
    const bool blocked = actor.suspended && !actor.alarm.pending() && is.clock == was.clock;
    const bool spins = is.polls != was.polls && is.polls >= kPollsOfIdleLoop;
    all_idle = all_idle && (blocked || spins || actor.dozing);
    watches_time = watches_time || is.clock_reads != was.clock_reads || is.slept != was.slept;
    polls += is.polls >= was.polls ? is.polls - was.polls : is.polls;
    const bool will_leave_core =
        actor.shares_cores && actor.clock > now && (actor.dozing || !actor.alarm.pending());
    own_events += actor.alarm.pending() + will_leave_core;
  }
  const Seconds elapsed = now - last_look;
  if (!all_idle || job.engine.pending_events() > own_events) return;
  silence.polls += polls;
  silence.duration += elapsed;
  silence.watches_time |= watches_time;
}

std::int64_t exact_polls(const mpi::Job& job) { return mpi::IdleLoop::patience(job.size()) * job.size(); }

bool is_hopeless(const mpi::Job& job) {
  const std::int64_t exact = exact_polls(job);
  if (!silence.watches_time) return silence.polls >= kTimesPatience * exact;
  return silence.duration >= kForever || silence.polls >= kTimesPatienceAtMost * exact ||
         (silence.duration >= kLongestDeadline && silence.polls >= kTimesPatience * exact);
}

}  // namespace

std::string judge_polling(const mpi::Job& job) {
  // One rank that watches the clock among a million that are blocked would soon take it to infinity.
  const bool time_has_doubled = job.engine.now() > 2 * last_look;
  if (++calls_since_look <= job.size() / kRanksPerCall && !time_has_doubled) return {};
  calls_since_look = 0;
  if (job.traffic.messages == silence.messages)
    look_at_ranks(job);
  else
    silence = {job.traffic.messages};
  last_look = job.engine.now();
  if (silence.polls >= exact_polls(job) / 2 && !std::exchange(warned, true))
    notice(describe_waits(
        job,
        "warning: every rank only waits or polls, with nothing in flight. If that lasts, the run will end."));
  if (!is_hopeless(job)) return {};
  return format(
      "it seems: every rank only waits or polls, with nothing in flight, after {} polls in {:.3g} s.\n"
      "This is a judgement. If a loop would end on its count or its deadline, give --stop-at to let it go "
      "on.",
      silence.polls, silence.duration);
}

}  // namespace emu::shim
