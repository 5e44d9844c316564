// Adds up what a job's hosts and links draw. docs/explanation/energy.md gives the model.
//
// A host's power is not the sum of its ranks' parts, and ranks run ahead of each other. So each host keeps
// the changes of its load until no earlier one can come.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "libemu/compute/work.h"
#include "libemu/platform/power.h"

namespace emu {
class NetworkMeter;
}

namespace emu::mpi {

class Job;

class Meter {
 public:
  // In shares of a core or a rank. They are integers, so that an end cancels its beginning exactly.
  struct Load {
    std::int64_t living = 0;
    std::int64_t awake = 0;
    std::int64_t at_work = 0;  // ranks
    std::int64_t working = 0;  // cores

    void add(const Load& other, int sign);
    bool operator==(const Load&) const = default;
  };

  // What the running actor does, from its clock at the start of this scope to that at the end.
  class Stretch {
   public:
    Stretch(Meter* meter, Load (Meter::*load)() const) : Stretch(meter, meter ? (meter->*load)() : Load{}) {}
    Stretch(Meter* meter, const Load& load) : meter_(meter), load_(load) {
      if (meter_) [[unlikely]]
        began_ = meter_->begin(load_);
    }
    ~Stretch() {
      if (meter_) [[unlikely]]
        meter_->end(load_, began_);
    }
    Stretch(const Stretch&) = delete;
    Stretch& operator=(const Stretch&) = delete;

   private:
    Meter* meter_;
    Load load_;
    Seconds began_ = 0;
  };

  struct Reading {
    Joules hosts = 0;
    Joules network = 0;
    Joules rest_of_machine = 0;
    std::string why_none;  // if not empty, the figures are not to be believed
  };

  explicit Meter(Job& job);
  ~Meter();

  void rank_starts(int rank, Seconds time);

  // These are for the running actor.
  void rank_ends();
  Load working(const Work& work) const;
  Load sleeping() const;
  Load probing() const;
  Load dozing() const;
  void probe_begins();
  Seconds core_seconds_of_rank() const;
  // So much work of its threads has not been announced, in a burst of that duration.
  void may_have_missed(Seconds core_seconds, Seconds duration);
  // Some code was timed, to be skipped later. It will then count as work on one core.
  void sampled(Seconds duration, Seconds core_seconds);

  void give_up(const std::string& reason) { why_none_ = reason; }

  // Lets energy_until() be asked about that time, which is not before the running actor's clock.
  void mark(Seconds time) { surplus_by_mark_.try_emplace(time); }

  // Once, when the run is over.
  Reading finish(Seconds end, bool is_cut_short);
  Joules energy_until(Seconds mark) const;

 private:
  struct Host {
    HostId id = 0;
    const HostPower* power = nullptr;
    Seconds time = 0;
    Load load;
    std::map<Seconds, Load> changes;
  };

  struct Rank {
    Host* host = nullptr;
    Seconds core_seconds = 0;
    Seconds sleep_began = -1;  // its last one
    Seconds sleep_length = 0;
    Seconds sleep_period = 0;
    Seconds probe_began = -1;
    bool is_asleep = false;
  };

  const HostPower& power_of(HostId host) const;
  Seconds begin(const Load& load);
  void end(const Load& load, Seconds began);
  void change(Host& host, Seconds time, const Load& load, int sign);
  void settle(Host& host, Seconds until);
  void pass_time(Host& host, Seconds until);
  void carry(HostId from, HostId to, double bytes, Seconds start);
  Watts idle_power_of_machine() const;
  std::string objection(Joules total, bool is_cut_short) const;

  Job& job_;
  const PowerSpec& spec_;
  std::unique_ptr<NetworkMeter> links_;
  std::vector<Rank> ranks_;
  std::unordered_map<HostId, Host> hosts_;
  // Over the idle power, from each mark to the next; and once finished, up to each mark.
  std::map<Seconds, Joules> surplus_by_mark_{{0, 0}};
  Joules surplus_of_hosts_ = 0;
  Joules surplus_of_links_ = 0;
  Watts idle_power_ = 0;  // of the job's part of the machine

  // What may be missing, by its cause.
  Joules beyond_cores_ = 0;
  Joules of_threads_ = 0;
  Joules of_latecomers_ = 0;
  Seconds sampled_ = 0;
  Seconds sampled_otherwise_ = 0;
  std::string why_none_;
};

}  // namespace emu::mpi
