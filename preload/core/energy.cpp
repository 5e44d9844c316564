#include "preload/core/energy.h"

#include <algorithm>
#include <string>
#include <vector>

#include "launcher/json.h"
#include "libemu/base/format.h"
#include "libemu/mpi/meter.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"

namespace emu::shim {
namespace {

struct Solve {
  Seconds began = 0;
  Seconds ended = 0;
  double flops = 0;
};

auto& solves = *new std::vector<Solve>;

std::string with_prefix(double amount, const char* unit) {
  constexpr double kNextPrefix = 999.95;
  for (const char* prefix : {"", "k", "M", "G"}) {
    if (amount < kNextPrefix) return format("{:.4g} {}{}", amount, prefix, unit);
    amount /= 1000;
  }
  return format("{:.4g} T{}", amount, unit);
}

std::vector<double> gigaflops_per_watt(const mpi::Meter& meter) {
  std::vector<double> rates;
  for (const Solve& solve : solves) {
    if (solve.flops == 0) continue;
    const Joules energy = meter.energy_until(solve.ended) - meter.energy_until(solve.began);
    if (energy > 0) rates.push_back(1e-9 * solve.flops / energy);
  }
  return rates;
}

std::string energy_line(const Results& results, Joules energy, const std::vector<double>& rates) {
  std::string line = format("energy {}{}{} on {} host{}", results.outcome == "stopped" ? "so far " : "",
                            results.is_lower_bound ? "at least " : "", with_prefix(energy, "J"),
                            results.hosts, results.hosts == 1 ? "" : "s");
  if (results.simulated_seconds > 0)
    line += format(", {} on average", with_prefix(energy / results.simulated_seconds, "W"));
  if (!rates.empty())
    line += format("; {}{:.4g} Gflop/s per watt{}", results.is_lower_bound ? "at most " : "",
                   std::ranges::max(rates), rates.size() > 1 ? " in the best test" : "");
  return line;
}

}  // namespace

void start_metering() {
  if (platform().power) job().meter = new mpi::Meter(job());
}

void solve_began(Seconds time) {
  if (!job().meter) return;
  job().meter->mark(time);
  solves.push_back({time});
}

void solve_ended(Seconds time, double flops) {
  if (!job().meter) return;
  job().meter->mark(time);
  solves.back() = {solves.back().began, time, flops};
}

void count_energy(Results& results) {
  mpi::Meter* meter = job().meter;
  const bool is_stopped = results.outcome == "stopped";
  if (!meter || (results.outcome != "finished" && !is_stopped)) return;
  const mpi::Meter::Reading reading = meter->finish(results.simulated_seconds, is_stopped);
  if (!reading.why_none.empty()) return doubt(format("no energy is given, since {}.", reading.why_none));

  const Joules energy = reading.hosts + reading.network;
  const std::vector<double> rates = gigaflops_per_watt(*meter);
  Json parts;
  parts["hosts_joules"] = reading.hosts;
  parts["network_joules"] = reading.network;
  parts["rest_of_machine_joules"] = reading.rest_of_machine;
  if (!rates.empty()) parts["gflops_per_watt"] = rates;
  for (const Seconds start : results.step_starts)
    parts["joules_before_steps"].push_back(meter->energy_until(start));
  results.energy_joules = energy;
  results.energy = parts.dump();
  notice(energy_line(results, energy, rates));
}

}  // namespace emu::shim
