// The calls of a Job with which an actor only passes time: polls, sleeps and readings of the clock.
#include <utility>

#include "libemu/mpi/job.h"
#include "libemu/mpi/meter.h"

namespace emu::mpi {
namespace {

class OutsideLibrary {
 public:
  explicit OutsideLibrary(Actor& actor)
      : actor_(actor), was_outside_(std::exchange(actor.is_outside, true)) {}
  ~OutsideLibrary() { actor_.is_outside = was_outside_; }
  OutsideLibrary(const OutsideLibrary&) = delete;
  OutsideLibrary& operator=(const OutsideLibrary&) = delete;

 private:
  Actor& actor_;
  bool was_outside_;
};

}  // namespace

void Job::mark_polling(Actor& actor) {
  if (std::exchange(actor.polling, true)) return;
  actor.next_poller = std::exchange(processes_[actor.owner].pollers, &actor);
  ++pollers_;
}

void Job::stir(Process& process) {
  while (Actor* poller = process.pollers) {
    process.pollers = poller->next_poller;
    poller->polling = false;
    --pollers_;
    poller->idle.interrupt();
    if (poller->dozing) engine.wake(*poller);
  }
}

void Job::doze(Seconds duration) {
  Actor& self = actor();
  const Meter::Stretch dozing(meter, &Meter::dozing);
  self.dozing = true;
  duration == kInfinity ? engine.suspend() : engine.suspend_until(self.clock + duration);
  self.dozing = false;
}

void Job::pass_time(Seconds cost, const Turn& call) {
  Actor& self = actor();
  mark_polling(self);
  const Seconds skipped = self.idle.after_other_call(call);
  skipped == kInfinity ? doze(skipped) : engine.advance(cost + skipped);
}

Seconds Job::read_clock() {
  Actor& self = actor();
  pass_time(platform.calls.clock, {.reads_clock = true});
  // It may be watching the clock while it waits for another rank to write a file.
  constexpr std::uint32_t kReadsAhead = 256;
  if (++self.clock_reads % kReadsAhead == 0 || self.idle.is_idle_without_polls()) pause();
  return self.clock;
}

void Job::sleep(Seconds duration) {
  const OutsideLibrary outside(actor());
  const Meter::Stretch asleep(meter, &Meter::sleeping);
  pass_time(0, {.sleeps = true});
  engine.rest(duration);
  engine.catch_up();
}

void Job::rest(Seconds duration, CauseObserver::Cost cost) {
  const Seconds began = clock();
  engine.rest(duration);
  if (causes) causes->spent(cost, began);
}

void Job::release(Actor& waiter) {
  if (causes && engine.current()) causes->leaves_mark(&waiter, actor());
  engine.wake(waiter);
}

void Job::yield() {
  const OutsideLibrary outside(actor());
  pass_time(platform.calls.test, {});
  offer_core();
  engine.catch_up();
}

void Job::after_lock_call() {
  const OutsideLibrary outside(actor());
  pass_time(actor().idle.is_idle_without_polls() ? platform.calls.test : 0, {});
}

void Job::pause() {
  const OutsideLibrary outside(actor());
  engine.catch_up();
}

// The rank that it waits for may be waiting for its core.
void Job::offer_core() {
  if (actor().shares_cores) engine.rest(0);
}

void Job::before_poll(Seconds cost) {
  Actor& self = actor();
  self.poll_began = self.clock;
  engine.advance(cost);
  self.poll_ended = self.clock;
  // With no message on its way, nothing can arrive until the others have had the time to send one.
  if (self.polling && helpers == 0 && engine.has_only_alarms() &&
      self.clock < engine.now() + least_latency_) {
    self.progressed_at = self.clock;
    return;
  }
  make_progress();
}

void Job::after_fruitless_poll(bool reads_outside) {
  Actor& self = actor();
  mark_polling(self);
  if (causes) [[unlikely]]
    causes->polled_in_vain();
  self.clock_reads = 0;
  const Seconds skipped = self.idle.after_poll(reads_outside);
  spins_on_memory |= reads_outside && self.idle.is_idle();
  skipped == 0 ? offer_core() : doze(skipped);
}

void Job::after_look_outside(Seconds cost) {
  const OutsideLibrary outside(actor());
  engine.advance(cost);
  after_fruitless_poll(true);
  engine.catch_up();
}

void Job::after_trusted_poll(std::uint64_t place) {
  Actor& self = actor();
  mark_polling(self);
  if (causes) [[unlikely]]
    causes->polled_in_vain();
  const Seconds began = self.clock - std::max(platform.calls.probe, platform.calls.test);
  self.idle.repeats_poll(place, began, self.clock) ? doze(kInfinity) : after_fruitless_poll();
}

void Threads::keep_pace() {
  const Actor& self = job_.actor();
  do wait_for_others(self.clock);
  while (job_.engine.now() < self.clock);
}

void Threads::wait_for_others(Seconds deadline) {
  const OutsideLibrary outside(job_.actor());
  deadline == kInfinity ? job_.engine.suspend() : job_.engine.suspend_until(deadline);
}

// Each takes one more turn of its loop, and dozes again if that changes nothing.
void Threads::alert_pollers() const {
  for (Actor* other : actors) {
    if (other == &job_.actor()) continue;
    other->idle.look_again();
    if (other->dozing) job_.engine.wake(*other);
  }
}

// If it only waits itself, it loses little by their short dozes.
void Threads::alert_holders() const {
  if (!job_.actor().idle.changes_nothing()) return alert_pollers();
  if (!job_.actor().idle.needs_time()) return;
  for (Actor* other : actors) {
    if (other->idle.will_doze_for_good()) other->idle.look_again();
    if (other->dozing && !other->alarm.pending()) job_.engine.wake(*other);
  }
}

void Threads::perform(Work work) {
  Actor& self = job_.actor();
  const auto is_at_work = [&](const Actor* each) { return !each->suspended || each->clock > self.clock; };
  const auto at_work = static_cast<double>(std::ranges::count_if(actors, is_at_work));
  work.alone *= std::max(1.0, at_work / job_.nodes.cores_of(self.owner));
  const OutsideLibrary outside(self);
  job_.compute(work);
}

}  // namespace emu::mpi
