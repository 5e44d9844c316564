#include "preload/core/owned_memory.h"

#include <algorithm>
#include <array>
#include <vector>

#include "libemu/base/pages.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

// Small blocks lie together, so most fall into a grain that has just been noted.
constexpr std::size_t kGrain = 64 << 10;

struct Owned {
  std::vector<AddressRange> ranges;
  std::size_t merged = 0;  // so many, when they last were

  void merge() {
    if (merged == ranges.size()) return;
    std::ranges::sort(ranges, {}, &AddressRange::begin);
    merged = 0;
    for (const AddressRange range : ranges) {
      if (merged > 0 && range.begin <= ranges[merged - 1].end)
        ranges[merged - 1].end = std::max(ranges[merged - 1].end, range.end);
      else
        ranges[merged++] = range;
    }
    ranges.resize(merged);
  }
};

struct RecentRange {
  AddressRange range;
  int rank = -1;
};

PerRank<Owned> owned;
std::array<RecentRange, 64> recent_ranges;
std::atomic<bool> is_noting = false;

}  // namespace

void note_owned(const void* block, std::size_t size) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const AddressRange range{round_down(address, kGrain), round_up(address + size, kGrain)};
  RecentRange& recent = recent_ranges[range.begin / kGrain % recent_ranges.size()];
  if (recent.rank == current_rank() && recent.range.begin == range.begin && recent.range.end >= range.end)
    return;
  recent = {range, current_rank()};
  is_noting = true;
  Owned& own = *owned;
  own.ranges.push_back(range);
  if (own.ranges.size() > 2 * own.merged + 16) own.merge();
  is_noting = false;
}

std::span<const AddressRange> owned_memory() {
  Owned* own = is_noting ? nullptr : owned.find(current_rank());
  if (!own) return {};
  own->merge();
  return own->ranges;
}

}  // namespace emu::shim
