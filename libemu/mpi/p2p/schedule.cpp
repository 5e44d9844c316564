#include "libemu/mpi/p2p/schedule.h"

namespace emu::mpi {

Schedule::Schedule(Job& job) : Proxy{act_for_rank}, job(job), actor(job.actor()) {}

[[gnu::always_inline]] inline Schedule::Pause Schedule::go_on() {
  for (;;) {
    for (; finished_ < count_; ++finished_) {
      Request& request =
          *(finished_ < first_.size() ? first_[finished_] : others_[finished_ - first_.size()]);
      if (!request.done) {
        request.waiter = &actor;
        return Pause::Waiting;
      }
      if (request.has_cause) [[unlikely]]
        job.causes->finished(request);
      if (request.overhead != 0) job.engine.advance(request.overhead);
      if (request.status.error != ErrorClass::None) [[unlikely]]
        failure_ = std::make_unique<Status>(request.status);
      release(request);
    }
    if (count_ > first_.size()) others_.clear();
    count_ = finished_ = 0;
    if (failure_ || !post_round_) return Pause::Over;
    if (job.engine.is_beyond_horizon() && is_in_engine()) [[unlikely]]
      return Pause::NeedsRank;
    const Posted posted = post_round_(*this);
    if (posted == Posted::NeedsRank) return Pause::NeedsRank;
    if (posted == Posted::LastRound) post_round_ = nullptr;
  }
}

bool Schedule::act_for_rank(Proxy& proxy) {
  auto& self = static_cast<Schedule&>(proxy);
  self.actor.note_waking();
  return self.go_on() == Pause::Waiting;
}

Status Schedule::follow() {
  // These have more to do when they wake. So has a trace, which notes every waking.
  const bool must_wake = actor.is_helper || actor.threads || actor.shares_cores || job.observer();
  while (go_on() == Pause::Waiting) must_wake ? job.await() : job.engine.suspend_behind(*this);
  return failure_ ? *std::exchange(failure_, nullptr) : Status{};
}

}  // namespace emu::mpi
