// Follows what each rank does, for its row of the timeline and for its totals.
//
// Time in MPI is transfer unless the rank is idle; and idle time is transfer after all if a message that the
// rank waited for was on the wire. That is known only later, when the message has arrived and its request has
// been completed. So a rank remembers its idle stretches until the end of the call, or of the run of polls,
// and each awaited message takes its part out of them. What is left was waiting.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "libemu/mpi/observer.h"
#include "libemu/trace/timeline.h"

namespace emu::trace {

enum class Activity : char {
  Kernel,
  Call,       // idle while it is blocked
  Poll,       // idle but for the overhead of what it completes
  ClockRead,  // idle throughout, and part of a run of polls
  IdleCall,   // idle throughout
  Sleep,
};

struct Occupation {
  Activity activity = Activity::Sleep;
  int name = 0;                // from the timeline
  const void* site = nullptr;  // of a call; only compared
  Seconds poll_cost = 0;
};

struct TimeSplit {
  Seconds compute = 0;
  Seconds kernel = 0;
  Seconds transfer = 0;
  Seconds waiting = 0;
};

struct SiteCost {
  int name = 0;
  const void* site = nullptr;
  std::uint64_t calls = 0;
  Seconds seconds = 0;
};

class RankTimes {
 public:
  // Nothing beyond the horizon counts.
  RankTimes(Timeline& timeline, Seconds horizon)
      : timeline_(timeline), horizon_(horizon), ranks_(timeline.shown.size()) {}

  // For a rank that starts only then.
  void add_rank(Seconds time) { ranks_.emplace_back().accounted_until = std::min(time, horizon_); }

  // What begins within another occupation is part of that one. Time outside any is computing.
  void begin(int rank, const Occupation& occupation, Seconds time);
  void end(int rank, Seconds time);
  void blocked(int rank, Seconds from, Seconds until);

  // A message has arrived. It counts once the rank has completed the request, or in any case if that is null.
  void on_wire(int rank, Seconds from, Seconds until, const mpi::Request* request);

  // Ends whatever the rank is in, no earlier than its last event.
  TimeSplit close(int rank, Seconds time);

  std::vector<SiteCost> costliest_sites(std::size_t most) const;

 private:
  struct Idle {
    Seconds from, until;
    double share = 1;  // less for a pool of stretches
  };

  struct Wire {
    Seconds from, until;
    const mpi::Request* request;
    std::uint64_t serial;
    double share = 1;
  };

  struct State {
    Activity activity = Activity::Sleep;  // which shows nothing
    int name = 0;
    Seconds from = 0, until = 0;
  };

  struct Rank {
    TimeSplit split;
    Seconds accounted_until = 0;  // so also where the present occupation began
    Occupation occupation;
    int depth = 0;
    Seconds poll_idle_until = 0;
    std::vector<Idle> idle;  // ascending
    std::vector<Wire> wires;
    std::size_t unsettled_wires = 0;  // after the last attempt
    State held;                       // not on the timeline yet, as it may grow
  };

  void compute_until(int rank, Seconds time);
  void show(int rank, const State& state);
  void release_held(int rank);
  static void add_idle(Rank& rank, Seconds from, Seconds until);
  static void cover(Rank& rank, const Wire& wire);
  void settle_wires(int rank);

  Timeline& timeline_;
  Seconds horizon_;
  std::vector<Rank> ranks_;
  std::map<std::pair<int, const void*>, std::size_t> site_numbers_;
  std::vector<SiteCost> sites_;  // in order of appearance, so that ties do not depend on addresses
  // Requests are recycled, so by its index each has the serial number of the last message that completed it.
  std::vector<std::uint64_t> serials_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace emu::trace
