// A polling loop that changes nothing ends up asleep for good, and the engine sees the deadlock. One that
// also reads a clock may be waiting for a deadline, and is given four months. One that counts may stop at its
// next turn, so it is never ended; the user is only told what the ranks are doing.
//
// Only stretches in which nothing but polling goes on are counted: a rank that computes or sleeps, or a
// message on its way, may be what the others wait for.
#include "preload/observers/diagnosis/endless_polling.h"

#include <vector>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/observers/diagnosis/deadlock.h"

namespace emu::shim {
namespace {

constexpr std::int64_t kPollsBeforeNotice = 20'000'000;  // some seconds of the host's
constexpr int kRanksPerCall = 1024;  // of judge_polling(), which keeps the cost of looking at them small

struct Seen {
  Seconds clock = 0;
  std::int64_t polls = 0;
};

// Since the last message was sent.
struct Silence {
  std::uint64_t messages = 0;
  int looks = 0;
  std::int64_t polls = 0;
  Seconds duration = 0;  // of the part in which every loop was proved idle
};

Silence silence;
Seconds last_look = 0;
int calls_since_look = 0;
bool warned = false;
auto& seen = *new std::vector<Seen>;

void look_at_ranks(const mpi::Job& job) {
  const Seconds now = job.engine.now();
  bool all_wait = silence.looks++ > 0;
  bool all_idle = true;
  std::int64_t polls = 0;
  std::size_t own_events = 0;
  std::size_t looked_at = 0;
  const auto look_at = [&](const mpi::Actor& actor) {
    if (++looked_at > seen.size()) seen.emplace_back();
    if (actor.finished) return;
    const Seen is{actor.clock, actor.idle.polls()};
    const Seen was = std::exchange(seen[looked_at - 1], is);
    const bool blocked = actor.suspended && !actor.alarm.pending() && is.clock == was.clock;
    const bool is_idle = blocked || (is.polls > 0 && actor.idle.is_idle());
    all_idle = all_idle && is_idle;
    all_wait = all_wait && (is_idle || is.polls > was.polls);
    polls += is.polls >= was.polls ? is.polls - was.polls : is.polls;
    const bool will_leave_core =
        actor.shares_cores && actor.clock > now && (actor.dozing || !actor.alarm.pending());
    own_events += actor.alarm.pending() + will_leave_core;
  };
  for (const mpi::Process& process : job.processes()) {
    if (!process.main.threads)
      look_at(process.main);
    else
      for (const mpi::Actor* actor : process.main.threads->actors) look_at(*actor);
  }
  if (!all_wait || job.engine.pending_events() > own_events) return;
  silence.polls += polls;
  silence.duration = all_idle ? silence.duration + now - last_look : 0;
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
  if (silence.polls >= kPollsBeforeNotice && !std::exchange(warned, true))
    notice(
        describe_waits(job,
                       "every rank only waits or polls, with nothing in flight. A loop changes something at "
                       "each turn, so it may yet end, and the run goes on; --stop-at would limit it."));
  if (silence.duration < mpi::IdleLoop::kForever) return {};
  return format(
      "it seems: every rank has only waited, or polled and read the clock, for {:.3g} s, with nothing in "
      "flight.\n"
      "This is a judgement. If a loop would end on its deadline, give --stop-at to let it go on.",
      silence.duration);
}

}  // namespace emu::shim
