// What the analysis of a run comes to.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "libemu/analysis/moment.h"

namespace emu::analysis {

enum class Remedy : char { Balance, Overlap, Memory, Overheads, Latency, Bandwidth, Contention };

struct Gain {
  Remedy remedy;
  Seconds seconds;
};

struct Tolerance {
  double slowdown;   // as a fraction
  Seconds latency;   // more for each message; infinite if none would do it
  double bandwidth;  // the fraction that must be left
};

// A time for which the critical path is on one rank.
struct Stay {
  int rank;
  Seconds from, until;
};

constexpr std::array<std::string_view, PartCount> kPartNames = {
    "computation", "memory_contention",  "overheads",    "latency",
    "bandwidth",   "network_contention", "within_hosts", "other"};

struct Findings {
  Seconds seconds = 0;
  Seconds ideal_network = 0;
  Seconds mean_useful = 0;
  Seconds most_useful = 0;
  int busiest_rank = 0;

  double load_balance = 1;
  double serialisation_efficiency = 1;
  double transfer_efficiency = 1;
  double parallel_efficiency = 1;

  // "imbalance", "serialisation" or the name of a part; and the time that it costs.
  std::string_view bottleneck;
  Seconds bottleneck_seconds = 0;

  Shares path;
  std::vector<SiteShares> sites;  // the longest first
  std::vector<Stay> stays;
  std::array<Tolerance, 2> tolerances{};
  std::vector<Gain> gains;  // the largest first
};

// `last` has waited for every rank, and `useful` has an entry for each.
Findings draw_conclusions(Seconds end, const Moment& last, std::span<const Seconds> useful, Window window);

}  // namespace emu::analysis
