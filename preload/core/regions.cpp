#include "preload/core/regions.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

struct RegionVisits {
  Seconds total = 0;
  std::uint64_t entries = 0;
  std::optional<Seconds> inside_since;
  bool was_left_open = false;

  void leave(Seconds now) {
    if (inside_since) total += std::max(0.0, now - *inside_since);
    inside_since.reset();
  }
};

PerRank<std::map<std::string, RegionVisits, std::less<>>> region_visits;
bool has_regions = false;

void close_regions_of_rank() {
  auto* regions = region_visits.find(current_rank());
  if (!regions) return;
  for (auto& [name, visits] : *regions) {
    // The standard lets profiling stay on to the end.
    visits.was_left_open = visits.inside_since && name != kProfiledRegion;
    visits.leave(current_actor().clock);
  }
}

}  // namespace

bool enter_region(std::string_view name) {
  if (!std::exchange(has_regions, true)) at_rank_end(close_regions_of_rank);
  RegionVisits& visits = (*region_visits)[std::string(name)];
  if (visits.inside_since) return false;
  visits.inside_since = current_actor().clock;
  ++visits.entries;
  return true;
}

bool leave_region(std::string_view name) {
  auto* regions = region_visits.find(current_rank());
  if (!regions) return false;
  const auto found = regions->find(name);
  if (found == regions->end() || !found->second.inside_since) return false;
  found->second.leave(current_actor().clock);
  return true;
}

void count_regions(Results& results) {
  if (!has_regions) return;
  std::map<std::string, int> first_to_leave_open;
  for (int rank = 0; rank < rank_count(); ++rank) {
    auto* regions = region_visits.find(rank);
    if (!regions) continue;
    for (auto& [name, visits] : *regions) {
      if (visits.was_left_open) first_to_leave_open.try_emplace(name, rank);
      visits.leave(results.simulated_seconds);
      RegionTime& region = results.regions[name];
      region.longest = std::max(region.longest, visits.total);
      region.sum += visits.total;
      region.entries = std::max(region.entries, visits.entries);
      ++region.ranks;
    }
  }
  for (const auto& [name, rank] : first_to_leave_open)
    doubt(
        format("rank {} ends inside the region '{}', which so lasts until then. Call emu_region_end on "
               "every way out of it.",
               rank, name));
}

}  // namespace emu::shim
