#include "libemu/analysis/findings.h"

#include <algorithm>
#include <numeric>

namespace emu::analysis {
namespace {

// If no loss takes this share of the run, the program's own work limits it.
constexpr double kLeastBottleneck = 0.1;
constexpr double kLeastGain = 1e-3;

double ratio(Seconds part, Seconds whole) { return whole > 0 ? std::min(part / whole, 1.0) : 1; }

// The length of a run is the greatest of many linear functions, so it is convex. It lies above the lines
// through the rungs on either side, and is equal to them if the critical path changes only once in between.
double rung_that_loses(Seconds loss, std::span<const double> rungs, std::span<const Seconds> lags) {
  const auto count = static_cast<int>(rungs.size());
  const auto line_reaches_loss = [&](int upper) {
    const double from = upper > 0 ? rungs[upper - 1] : 0, lag = upper > 0 ? lags[upper - 1] : 0;
    const double slope = (lags[upper] - lag) / (rungs[upper] - from);
    return slope * rungs[upper] > 1e-9 * loss ? from + (loss - lag) / slope : kInfinity;
  };
  const auto first =
      static_cast<int>(std::ranges::find_if(lags, [=](Seconds lag) { return lag >= loss; }) - lags.begin());
  if (first == count) return line_reaches_loss(count - 1);
  if (first + 1 == count) return line_reaches_loss(first);
  const double from_below = first > 0 ? line_reaches_loss(first - 1) : kInfinity;
  return std::max(line_reaches_loss(first), std::min(from_below, line_reaches_loss(first + 1)));
}

Tolerance tolerance_of(double slowdown, Seconds seconds, std::span<const Seconds> lags) {
  if (seconds == 0) return {slowdown, kInfinity, 0};
  const Seconds loss = slowdown * seconds;
  return {slowdown, rung_that_loses(loss, kAddedLatencies, lags.subspan(MoreLatency, kLatencyRungs)),
          1 / (1 + rung_that_loses(loss, kStretches, lags.subspan(LessBandwidth, kStretchRungs)))};
}

// An ideal network leaves the other waits as they are, but they are not for another rank's work.
Seconds serialised(const Findings& found) {
  return found.ideal_network - found.most_useful - found.path.seconds[Other];
}

std::vector<Gain> gains_of(const Findings& found, const Lags& lags) {
  // Once the ranks no longer wait for each other's work, they wait for the messages that this hid.
  const Seconds from_both = -lags[NoComputation] - found.mean_useful;
  const Seconds exposed =
      std::max(found.most_useful - found.mean_useful + serialised(found) - from_both, 0.0);
  // Copies within a host take turns too, but no network would change that.
  const bool links_are_shared = found.path.seconds[NetworkContention] > -lags[NoContention] / 2;
  std::vector<Gain> gains{{Remedy::Balance, found.most_useful - found.mean_useful - exposed},
                          {Remedy::Overlap, serialised(found) - exposed},
                          {Remedy::Memory, -lags[DoubleMemoryBandwidth]},
                          {Remedy::Overheads, -lags[HalfOverheads]},
                          {Remedy::Latency, -lags[HalfLatency]},
                          {Remedy::Bandwidth, -lags[DoubleBandwidth]},
                          {Remedy::Contention, links_are_shared ? -lags[NoContention] : 0}};
  std::erase_if(gains, [&](const Gain& gain) { return gain.seconds <= kLeastGain * found.seconds; });
  std::ranges::stable_sort(gains, std::greater(), &Gain::seconds);
  return gains;
}

void name_bottleneck(Findings& found) {
  found.bottleneck = kPartNames[Computation];
  found.bottleneck_seconds = found.path.seconds[Computation];
  Seconds largest = kLeastBottleneck * found.seconds;
  const auto consider = [&](std::string_view name, Seconds loss) {
    if (loss <= largest) return;
    found.bottleneck = name;
    found.bottleneck_seconds = largest = loss;
  };
  consider("imbalance", found.most_useful - found.mean_useful);
  consider("serialisation", serialised(found));
  for (int part = Computation + 1; part < PartCount; ++part)
    consider(kPartNames[part], found.path.seconds[part]);
}

std::vector<Stay> stays_of(const std::vector<Hop>& hops, const Moment& last, Window window) {
  std::vector<Stay> stays;
  Seconds from = window.from;
  for (const Hop& hop : hops) {
    if (hop.left >= from) stays.push_back({hop.from, from, std::min(hop.left, window.until)});
    from = hop.reached;
  }
  const Seconds until = std::min(last.time, window.until);
  if (hops.size() < kMostHops && from <= until)
    stays.push_back({hops.empty() ? last.rank : hops.back().to, from, until});
  return stays;
}

}  // namespace

Findings draw_conclusions(Seconds end, const Moment& last, std::span<const Seconds> useful, Window window) {
  Findings found;
  found.seconds = end;
  const auto busiest = std::ranges::max_element(useful);
  found.busiest_rank = static_cast<int>(busiest - useful.begin());
  found.most_useful = *busiest;
  found.mean_useful = std::accumulate(useful.begin(), useful.end(), 0.0) / static_cast<double>(useful.size());
  found.ideal_network = std::max(end + last.lags[IdealNetwork], found.most_useful);
  // Thousands of subtractions leave a program that only communicates a little above zero.
  if (found.ideal_network < 1e-9 * end) found.ideal_network = found.most_useful;
  found.load_balance = ratio(found.mean_useful, found.most_useful);
  found.serialisation_efficiency = ratio(found.most_useful, found.ideal_network);
  found.transfer_efficiency = ratio(found.ideal_network, end);
  found.parallel_efficiency = ratio(found.mean_useful, end);

  History history = last.path.history();
  found.sites = std::move(history.sites);
  std::erase_if(found.sites, [](const SiteShares& site) { return site.shares.total() == 0; });
  std::ranges::stable_sort(found.sites, std::greater(),
                           [](const SiteShares& site) { return site.shares.total(); });
  for (const SiteShares& site : found.sites) found.path += site.shares;
  found.stays = stays_of(history.hops, last, window);
  found.tolerances = {tolerance_of(0.01, end, last.lags), tolerance_of(0.05, end, last.lags)};
  found.gains = gains_of(found, last.lags);
  name_bottleneck(found);
  return found;
}

}  // namespace emu::analysis
