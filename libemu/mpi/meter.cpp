#include "libemu/mpi/meter.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <utility>

#include "libemu/mpi/job.h"
#include "libemu/net/network_meter.h"

namespace emu::mpi {
namespace {

constexpr std::int64_t kWhole = 1 << 16;
// A figure is withheld if more than this share of it is in doubt.
constexpr double kMostDoubt = 0.02;

std::int64_t in_shares(double count) { return std::llround(count * kWhole); }
double counted(std::int64_t shares) { return static_cast<double>(shares) / kWhole; }

Watts most_of_core(const HostPower& power) {
  return (std::max(power.busy, power.spinning) - power.idle) / power.cores;
}

Watts draw_of(const HostPower& power, double working, double spinning) {
  if (working == 0 && spinning == 0) return power.idle;
  const Watts start = working > 0 ? power.awake : std::min(power.awake, power.spinning);
  return start +
         ((power.busy - start) * working + std::max(power.spinning - start, 0.0) * spinning) / power.cores;
}

}  // namespace

void Meter::Load::add(const Load& other, int sign) {
  living += sign * other.living;
  awake += sign * other.awake;
  at_work += sign * other.at_work;
  working += sign * other.working;
}

Meter::Meter(Job& job)
    : job_(job), spec_(*job.platform.power), links_(std::make_unique<NetworkMeter>(job.platform)) {
  for (int rank = 0; rank < job.size(); ++rank) rank_starts(rank, 0);
  if (links_->follows_load())
    job.network.set_byte_meter(
        [this](HostId from, HostId to, double bytes, Seconds start) { carry(from, to, bytes, start); });
}

Meter::~Meter() = default;

const HostPower& Meter::power_of(HostId host) const {
  const std::vector<HostGroup>& groups = job_.platform.host_groups;
  const auto after = std::ranges::upper_bound(groups, host, {}, &HostGroup::first);
  const bool is_listed = after != groups.begin() && host < after[-1].first + after[-1].count;
  return is_listed ? spec_.groups[after - groups.begin() - 1] : spec_.hosts;
}

void Meter::rank_starts(int rank, Seconds time) {
  const HostId id = job_.process(rank).host;
  Host& host = hosts_.try_emplace(id, Host{.id = id, .power = &power_of(id)}).first->second;
  ranks_.resize(job_.size());
  ranks_[rank].host = &host;
  change(host, time, {.living = kWhole, .awake = kWhole}, 1);
}

void Meter::rank_ends() {
  change(*ranks_[job_.actor().owner].host, job_.clock(), {.living = kWhole, .awake = kWhole}, -1);
}

Meter::Load Meter::working(const Work& work) const {
  return {.at_work = kWhole,
          .working = in_shares(std::min(work.threads, job_.nodes.cores_of(job_.actor().owner)))};
}

Meter::Load Meter::sleeping() const { return {.awake = -kWhole}; }

Meter::Load Meter::probing() const {
  return spec_.probes_work ? Load{.at_work = kWhole, .working = kWhole} : Load{};
}

// The turns that are skipped are like those before them.
Meter::Load Meter::dozing() const {
  const Actor& actor = job_.actor();
  const Rank& rank = ranks_[actor.owner];
  if (rank.is_asleep) return {};
  const bool sleeps =
      rank.sleep_period > 0 && rank.sleep_began >= actor.clock - actor.idle.idle_for(actor.clock);
  const std::int64_t asleep = sleeps ? in_shares(std::min(1.0, rank.sleep_length / rank.sleep_period)) : 0;
  const std::int64_t probing =
      spec_.probes_work && rank.probe_began == actor.poll_began ? kWhole - asleep : 0;
  return {.awake = -asleep, .at_work = probing, .working = probing};
}

void Meter::probe_begins() { ranks_[job_.actor().owner].probe_began = job_.clock(); }

Seconds Meter::core_seconds_of_rank() const { return ranks_[job_.actor().owner].core_seconds; }

void Meter::may_have_missed(Seconds core_seconds, Seconds duration) {
  const HostPower& power = *ranks_[job_.actor().owner].host->power;
  of_threads_ += std::max(std::min(core_seconds, duration * (power.cores - 1)), 0.0) * most_of_core(power);
}

void Meter::sampled(Seconds duration, Seconds core_seconds) {
  sampled_ += duration;
  sampled_otherwise_ += std::abs(core_seconds - duration);
}

Seconds Meter::begin(const Load& load) {
  Rank& rank = ranks_[job_.actor().owner];
  change(*rank.host, job_.clock(), load, 1);
  rank.is_asleep |= load == sleeping();
  return job_.clock();
}

void Meter::end(const Load& load, Seconds began) {
  // The engine's time stands still while one rank runs alone.
  constexpr std::size_t kMostKept = 4096;
  Rank& rank = ranks_[job_.actor().owner];
  const Seconds length = job_.clock() - began;
  change(*rank.host, job_.clock(), load, -1);
  rank.core_seconds += counted(load.working) * length;
  if (load == sleeping()) {
    rank.is_asleep = false;
    rank.sleep_period = rank.sleep_began < 0 ? 0 : began - rank.sleep_began;
    rank.sleep_began = began;
    rank.sleep_length = length;
  }
  settle(*rank.host, rank.host->changes.size() > kMostKept ? job_.engine.settled_until() : job_.engine.now());
}

void Meter::change(Host& host, Seconds time, const Load& load, int sign) {
  if (time < host.time) of_latecomers_ += (host.time - time) * most_of_core(*host.power);
  const auto entry = host.changes.try_emplace(time).first;
  entry->second.add(load, sign);
  if (entry->second == Load{}) host.changes.erase(entry);
}

void Meter::settle(Host& host, Seconds until) {
  for (auto next = host.changes.begin(); next != host.changes.end() && next->first < until;
       next = host.changes.erase(next)) {
    pass_time(host, next->first);
    host.load.add(next->second, 1);
  }
}

void Meter::pass_time(Host& host, Seconds until) {
  if (until <= host.time) return;
  const HostPower& power = *host.power;
  const Load& load = host.load;
  // Where ranks outnumber the cores, only those that hold one spin.
  const double held = job_.platform.cores_for(host.id, static_cast<int>(load.living / kWhole));
  const double in_library = std::max(std::min(counted(load.awake), held) - counted(load.at_work), 0.0);
  const double wanted = counted(load.working), waiting = power.spinning == power.idle ? 0 : in_library;
  const double working = std::min<double>(wanted, power.cores),
               spinning = std::min(waiting, power.cores - working);
  if (job_.platform.node.cores == 0)
    beyond_cores_ += (wanted + waiting - working - spinning) * most_of_core(power) * (until - host.time);

  const Watts surplus = draw_of(power, working, spinning) - power.idle;
  surplus_of_hosts_ += surplus * (until - host.time);
  for (auto next = surplus_by_mark_.upper_bound(host.time); host.time < until; ++next) {
    const Seconds end = next == surplus_by_mark_.end() ? until : std::min(until, next->first);
    std::prev(next)->second += surplus * (end - host.time);
    host.time = end;
    if (next == surplus_by_mark_.end()) break;
  }
}

void Meter::carry(HostId from, HostId to, double bytes, Seconds start) {
  const Joules energy = links_->energy_to_carry(from, to, bytes);
  surplus_of_links_ += energy;
  std::prev(surplus_by_mark_.upper_bound(std::max(start, 0.0)))->second += energy;
}

Watts Meter::idle_power_of_machine() const {
  Watts power = spec_.hosts.idle * job_.platform.hosts;
  for (std::size_t group = 0; group < spec_.groups.size(); ++group)
    power += (spec_.groups[group].idle - spec_.hosts.idle) * job_.platform.host_groups[group].count;
  return power;
}

std::string Meter::objection(Joules total, bool is_cut_short) const {
  const Joules tolerated = kMostDoubt * total;
  const auto has_acting_threads = [](const Process& process) { return process.main.threads != nullptr; };
  if (!why_none_.empty()) return why_none_;
  if (std::ranges::any_of(job_.processes(), has_acting_threads))
    return "a rank's threads took turns in the simulator, which does not see which of them spin";
  if (beyond_cores_ > tolerated)
    return "a host ran more ranks or threads than the cores that its power is for. Give hosts.cores";
  if (of_threads_ > tolerated) return "threads worked in bursts too short to count them";
  if (of_latecomers_ > tolerated) return "ranks that waited outside the job fell behind the others";
  if (sampled_otherwise_ > kMostDoubt * sampled_)
    return "code that is sampled has threads or waits, which are not known for the calls that are skipped";
  if (surplus_of_links_ > tolerated && is_cut_short)
    return "the links' traffic draws much of it, and some may have been under way when the run stopped";
  if (surplus_of_links_ > tolerated && links_->misses_detours())
    return "the links' traffic draws much of it, and the detours of adaptive routes are not counted";
  return {};
}

Meter::Reading Meter::finish(Seconds end, bool is_cut_short) {
  Watts of_hosts = 0;
  HostId last = 0;
  for (auto& [id, host] : hosts_) {
    settle(host, end);
    pass_time(host, end);
    of_hosts += host.power->idle;
    last = std::max(last, id);
  }
  const HostId machine = spec_.has_fixed_size ? job_.platform.hosts : last + 1;
  const Watts of_network = links_->idle_power(machine);
  const Watts own_network = of_network * static_cast<double>(hosts_.size()) / machine;
  idle_power_ = of_hosts + own_network;

  Reading reading{of_hosts * end + surplus_of_hosts_, own_network * end + surplus_of_links_};
  if (spec_.has_fixed_size)
    reading.rest_of_machine = std::max(idle_power_of_machine() + of_network - idle_power_, 0.0) * end;
  reading.why_none = objection(reading.hosts + reading.network, is_cut_short);
  Joules earlier = 0;
  for (auto& [mark, surplus] : surplus_by_mark_) earlier += std::exchange(surplus, earlier);
  return reading;
}

Joules Meter::energy_until(Seconds mark) const { return idle_power_ * mark + surplus_by_mark_.at(mark); }

}  // namespace emu::mpi
