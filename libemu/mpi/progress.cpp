// The calls of a Job that decide when the library gets to work for a rank.
//
// Unless the platform says otherwise, that is only while the rank waits or polls in MPI. Ranks run ahead of
// the world, so the question is asked by an event, at the time that it concerns.
#include "libemu/mpi/job.h"
#include "libemu/mpi/meter.h"

namespace emu::mpi {
namespace {

struct HelperTurn : Event {
  Job* job;
  Actor* helper;
};

void offer_turn(Event& event) {
  auto& turn = static_cast<HelperTurn&>(event);
  if (turn.job->is_in_library(turn.helper->owner, turn)) turn.job->engine.wake(*turn.helper);
}

}  // namespace

bool Job::is_in_library(int rank, Event& retry) {
  const Actor& main = processes_[rank].main;
  if (main.threads) return main.threads->any_is_in_library(retry);
  if (main.poll_began <= engine.now() && engine.now() < main.poll_ended) return true;
  if (nodes.awaits_work(rank)) {
    nodes.fire_after_work(rank, retry);
    return false;
  }
  if (main.clock > engine.now()) {
    engine.schedule(retry, main.clock);
    return false;
  }
  // One that has left its core to others is not about to run, and we do not know when it will.
  if (!main.is_outside || main.finished || main.shares_cores || main.dozing) return true;
  engine.at_end_of_instant(retry);
  return false;
}

void Job::perform_and_tell(const Work& work, CauseObserver::Cost cost) {
  const Seconds began = clock();
  // A helper may be suspended during the work, and its rank must not go on as if the core were free.
  if (Seconds& helped_until = current().main.helped_until; actor().is_helper)
    helped_until = std::max(helped_until, began + work.alone);
  const bool is_metered = meter && cost == CauseObserver::Cost::Program;
  const Meter::Stretch working(is_metered ? meter : nullptr,
                               is_metered ? meter->working(work) : Meter::Load{});
  const Slowdown slowdown = nodes.perform(work);
  if (causes) causes->spent(cost, began, slowdown);
}

void Job::await_as_helper(Actor& helper) {
  Actor& main = processes_[helper.owner].main;
  main.helped_until = std::max(main.helped_until, helper.clock);
  engine.suspend();
  HelperTurn turn{{offer_turn}, this, &helper};
  engine.schedule(turn, helper.clock);
  engine.suspend();
  if (causes) [[unlikely]]
    causes->leaves_mark(&helper, main);
  helper.clock = std::max(helper.clock, main.helped_until);
}

void Job::make_progress() {
  Actor& self = actor();
  engine.catch_up();
  if (helpers > 0) [[unlikely]] {
    // Those whose turn came at this very instant go first.
    engine.catch_up();
    if (self.clock < self.helped_until) {
      self.clock = self.helped_until;
      engine.catch_up();
    }
  }
  self.progressed_at = self.clock;
}

bool Threads::look_for_one_in_library() {
  const Seconds now = job_.engine.now();
  Seconds soonest = kInfinity;
  for (const Actor* actor : actors) {
    if (actor->finished || (actor->poll_began <= now && now < actor->poll_ended)) return true;
    if (actor->is_outside) continue;
    if (actor->clock <= now) return true;
    soonest = std::min(soonest, actor->clock);
  }
  if (soonest != kInfinity) job_.engine.schedule(*this, soonest);
  return false;
}

void Threads::look_again(Event& event) {
  auto& self = static_cast<Threads&>(event);
  if (!self.look_for_one_in_library()) return;
  for (Event* retry : self.retries_) self.job_.engine.schedule(*retry, self.job_.engine.now());
  self.retries_.clear();
}

bool Threads::any_is_in_library(Event& retry) {
  if (look_for_one_in_library()) return true;
  retries_.push_back(&retry);
  return false;
}

void Threads::resumes() {
  if (!retries_.empty()) job_.engine.schedule(*this, job_.engine.now());
}

void Threads::wake_waiters() const {
  for (Actor* actor : actors)
    if (!actor->is_outside) job_.engine.wake(*actor);
}

}  // namespace emu::mpi
