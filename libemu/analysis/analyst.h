// Follows a job's actors and messages as it runs. docs/explanation/analysis.md gives the method.
#pragma once

#include <unordered_map>
#include <vector>

#include "libemu/analysis/findings.h"
#include "libemu/analysis/follower.h"
#include "libemu/mpi/job.h"

namespace emu::analysis {

class Analyst final : public mpi::CauseObserver {
 public:
  // The site of what comes before an actor's first call, or after its last.
  static constexpr int kNoSite = 0;

  // Nothing beyond the horizon counts.
  Analyst(mpi::Job& job, Seconds horizon, Window window);

  // Brackets for the running actor, which nest. A local call is part of the computation around it.
  static bool is_of_interest(const mpi::Call& call);
  void enter(const mpi::Call& call, int site);
  void enter_other() { ++current().depth; }
  // If it does, end_call() must follow.
  bool leaves_call();
  void end_call();

  // For a run that has ended at that time.
  Findings conclude(Seconds end);

  void starts(const mpi::Actor& actor) override;
  void spent(Cost cost, Seconds began, Slowdown slowdown) override;
  void polled_in_vain() override { current().is_polling = true; }
  void sent(mpi::JourneyId journey, Seconds overhead) override;
  void posted(const mpi::Request& receive) override;
  void probed(mpi::JourneyId journey, Seconds latency, bool is_local) override;
  void completes(mpi::Request& request) override;
  void finished(const mpi::Request& request) override;
  void leaves_mark(const void* place, const mpi::Actor& whose) override;
  void reads_mark(const void* place) override;
  Price* departs(mpi::JourneyId journey, const Departure& departure, const mpi::Request* receive) override;
  void arrived(mpi::JourneyId journey) override;
  void acknowledged(mpi::JourneyId journey) override;
  void delivers(mpi::JourneyId journey, mpi::Request& request) override;
  void delivers_mark(mpi::JourneyId journey, const void* place) override;

 private:
  Follower& follower_of(const mpi::Actor& actor) {
    return &actor == &job_.process(actor.owner).main ? ranks_[actor.owner] : follower_of_other(actor);
  }
  [[gnu::noinline]] Follower& follower_of_other(const mpi::Actor& actor) { return others_.at(&actor); }
  Follower& current() { return follower_of(job_.actor()); }
  Follower& current_at(Seconds clock);
  void read_own_mark(Follower& follower);
  void settle(Follower& follower);
  Ref<Cause> present();
  void leave_mark(const void* place, const Cause& cause);

  mpi::Job& job_;
  Seconds horizon_;
  Window window_;
  std::vector<Follower> ranks_;  // never moved
  std::unordered_map<const mpi::Actor*, Follower> others_;
  std::vector<Ref<Cause>> journeys_;
  std::vector<Ref<Cause>> requests_;  // by index in their pool: the posting, and then what completed it
  std::unordered_map<const void*, Ref<Cause>> marks_;
};

}  // namespace emu::analysis
