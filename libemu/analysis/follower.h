// Accounts for all the time of one actor.
//
// Time that nobody has explained is slack. A cause that comes within the slack turns it into a wait for that
// cause, whose length then differs between the scenarios. What is left is kept as it is, in all of them.
#pragma once

#include "libemu/analysis/moment.h"
#include "libemu/mpi/causes.h"

namespace emu::analysis {

// A difference below this share of the clock is rounding.
constexpr double kClockRounding = 1e-14;

class Follower {
 public:
  Follower(int rank, const Window& window) : window_(&window) { now_.rank = rank; }

  // As that one is now, but for the rank.
  void continue_from(const Follower& other, Seconds clock);

  // Both lag behind the actor's clock by the slack. Only the second has its path up to date.
  const Moment& now() const { return now_; }
  const Moment& moment() {
    attribute_computation();
    return now_;
  }
  bool has_slack() const { return slack() > 0; }
  bool was_waiting_for(const Cause& cause) const { return cause.moment.time > now_.time; }
  Seconds reached() const { return now_.time + slack(); }

  // All that follows is at the time that this has reached.
  void reach(Seconds clock) {
    if (clock > reached()) (is_in_call ? inside_ : outside_) += clock - reached();
  }

  void spend(mpi::CauseObserver::Cost cost, Seconds duration, Slowdown slowdown = {});
  void wait_for(const Cause& cause);
  void keep_slack();
  void note_posting() { useful_at_posting_ = now_.useful; }

  int site = 0;  // of the present call, or the last one
  int depth = 0;
  int depth_of_call = 0;
  bool is_in_call = false;
  bool is_polling = false;
  Seconds poll_costs = 0;  // the most of the slack that polls can explain

 private:
  Seconds slack() const { return inside_ + outside_; }
  void add(Part part, Seconds duration);
  void compute(Seconds duration, Seconds for_memory);
  void attribute_computation();

  const Window* window_;
  Seconds inside_ = 0;  // slack in calls
  Seconds outside_ = 0;
  // These go to the call that follows them, which is not known yet.
  Seconds computed_ = 0;
  Seconds waited_for_memory_ = 0;
  Seconds useful_at_posting_ = 0;
  Moment now_;
};

}  // namespace emu::analysis
