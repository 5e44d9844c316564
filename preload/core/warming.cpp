// We do not know what a rank is about to touch, only what it owns. Its smallest blocks are the likeliest to
// be in a real cache, so those are warmed, up to what it could read before it next waits. Where that is
// costly, only a few turns are warmed, each right after a cold one that it is compared with.
#include "preload/core/warming.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "libemu/base/random.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kSmallestOwnBlock = 4096;  // smaller ones are only known as runs of neighbours
constexpr std::size_t kMostExtents = 512;
constexpr std::size_t kMostWarmedBytes = std::size_t{32} << 20;
constexpr std::size_t kLeastReach = 128 << 10;
constexpr double kFastestBytesPerNanosecond = 128;

struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  std::size_t size() const { return end - begin; }
};

// Unlike a pointer to a member, these are inlined.
constexpr auto kBySize = [](const Extent& extent) { return extent.size(); };
constexpr auto kByAddress = [](const Extent& extent) { return extent.begin; };

// A record that has gone stale does no harm, since a prefetch cannot fault.
struct Footprint {
  // Sorting takes longer than many a turn, so these are tidied only when they are needed or have grown long.
  // Until then, an empty block stands for a release.
  std::vector<Extent> blocks;
  std::vector<Extent> runs;
  bool is_tidy = true;
  double traffic_counted = 0;
  double recent_traffic = 0;

  std::size_t extents() const { return blocks.size() + runs.size(); }
};

// What the running rank has allocated since it was switched in. Noting that is part of its measured time, so
// the sorting is left for later.
struct Log {
  std::array<Extent, kMostExtents> extents;
  std::size_t count = 0;

  void add(Extent extent) {
    if (count < kMostExtents) extents[count++] = extent;
  }
  void move_to(std::vector<Extent>& kept) {
    kept.insert(kept.end(), extents.begin(), extents.begin() + std::exchange(count, 0));
  }
};

Random dice;

// Of the places where ranks go on after a wait.
class Resumption {
 public:
  std::size_t reach() const {
    return uses_ == 0 ? kMostWarmedBytes
                      : static_cast<std::size_t>(longest_lately_ * kFastestBytesPerNanosecond);
  }

  Caches choose_caches() {
    // Where a rank does next to nothing, a few warm turns give the price of all.
    constexpr std::int64_t kOneIn = 16;
    if (std::exchange(owes_warm_sample_, false)) return Caches::WarmSample;
    if (reach() < kLeastReach) return uses_ % kOneIn == 0 ? Caches::Warm : Caches::Neglected;
    const double share = share_to_warm();
    if (share >= 1) return Caches::Warm;
    // By chance, and before either turn is timed, so that neither is picked for its rank or its length.
    owes_warm_sample_ = dice.uniform() < share;
    return owes_warm_sample_ ? Caches::ColdSample : Caches::Cold;
  }

  void note_cost(std::size_t bytes) { cost_ = static_cast<double>(bytes); }

  void add(Nanoseconds computed, std::optional<double> penalty) {
    constexpr double kMemory = 0.99;
    constexpr std::int64_t kMostAveraged = 32;
    const auto length = static_cast<double>(computed);
    longest_lately_ = std::max(length, kMemory * longest_lately_);
    mean_lately_ += (length - mean_lately_) / static_cast<double>(std::min(++uses_, kMostAveraged));
    if (penalty)
      mean_penalty_ +=
          (*penalty - mean_penalty_) / static_cast<double>(std::min(++cold_uses_, kMostAveraged));
  }

 private:
  double share_to_warm() const {
    // Warming then takes about a fifth as long as the turns, with the emulator's own part in them.
    constexpr double kBytesPerNanosecond = 2, kEmulatorsPart = 2000;
    constexpr double kNegligibleBytes = 16e3;
    constexpr double kFirstUses = 32;
    // A rank that uses much of what is read would lose nearly as much time to the cold, and blur its bursts.
    constexpr double kBytesWorthNanosecond = 64;
    if (cost_ < std::max(kNegligibleBytes, kBytesWorthNanosecond * mean_penalty_)) return 1;
    return std::max(kBytesPerNanosecond * (mean_lately_ + kEmulatorsPart) / cost_,
                    kFirstUses / static_cast<double>(uses_));
  }

  double longest_lately_ = 0;
  double mean_lately_ = 0;
  double mean_penalty_ = 0;
  double cost_ = 0;  // of the last warming, as bytes read
  std::int64_t uses_ = 0;
  std::int64_t cold_uses_ = 0;
  bool owes_warm_sample_ = false;
};

PerRank<Footprint> footprints;
Log new_blocks, new_runs;
auto& resumptions = *new std::unordered_map<std::uint32_t, Resumption>;
Resumption* present_resumption = nullptr;
std::size_t cache_bytes = 0;
std::span<const std::span<std::byte>> (*list_variables)() = nullptr;

void keep_smallest_live(std::vector<Extent>& blocks) {
  // The last record of an address is the one that holds.
  std::ranges::reverse(blocks);
  std::ranges::stable_sort(blocks, {}, kByAddress);
  const auto same_address = [](const Extent& one, const Extent& other) { return one.begin == other.begin; };
  blocks.erase(std::unique(blocks.begin(), blocks.end(), same_address), blocks.end());
  std::erase_if(blocks, [](const Extent& block) { return block.size() == 0; });
  if (blocks.size() <= kMostExtents) return;
  std::ranges::nth_element(blocks, blocks.begin() + kMostExtents, {}, kBySize);
  blocks.resize(kMostExtents);
}

void merge_runs(std::vector<Extent>& runs) {
  std::ranges::sort(runs, {}, kByAddress);
  std::size_t kept = 0;
  for (const Extent run : runs) {
    if (kept > 0 && run.begin <= runs[kept - 1].end + kCacheLineBytes)
      runs[kept - 1].end = std::max(runs[kept - 1].end, run.end);
    else
      runs[kept++] = run;
  }
  runs.resize(kept);
  if (runs.size() <= kMostExtents) return;
  // The shortest are mostly what was freed again.
  std::ranges::nth_element(runs, runs.begin() + kMostExtents, std::greater(), kBySize);
  runs.resize(kMostExtents);
}

void tidy(Footprint& footprint) {
  if (std::exchange(footprint.is_tidy, true)) return;
  keep_smallest_live(footprint.blocks);
  merge_runs(footprint.runs);
}

void leave_rank(int) {
  if (Resumption* resumption = std::exchange(present_resumption, nullptr))
    resumption->add(warming::computed, warming::penalty);
  warming::is_due = true;
  if (new_blocks.count + new_runs.count == 0) return;
  Footprint& footprint = *footprints;
  new_blocks.move_to(footprint.blocks);
  new_runs.move_to(footprint.runs);
  footprint.is_tidy = false;
  if (footprint.extents() > 4 * kMostExtents) tidy(footprint);
}

Extent extent_of(std::span<const std::byte> memory) {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory.data());
  return {begin, begin + memory.size()};
}

// The largest come first, so that the smallest end up in the nearest cache.
std::span<const Extent> choose_extents(std::size_t reach) {
  static auto& chosen = *new std::vector<Extent>;
  chosen.clear();
  const auto consider = [&](Extent extent) {
    if (extent.size() <= reach) chosen.push_back(extent);
  };
  if (Footprint* footprint = footprints.find(current_rank())) {
    tidy(*footprint);
    std::ranges::for_each(footprint->blocks, consider);
    std::ranges::for_each(footprint->runs, consider);
  }
  for (const std::span<std::byte> variables : list_variables()) consider(extent_of(variables));
  consider({reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)), extent_of(current_stack()).end});
  std::ranges::sort(chosen, std::greater(), kBySize);
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < chosen.size(); ++count)
    if ((bytes += chosen[chosen.size() - 1 - count].size()) > reach) break;
  return std::span(chosen).last(count);
}

// What would not be in the simulated core's caches comes from memory there too. A rank that has lately
// streamed more than they hold has little else left in them.
std::size_t room_in_caches() {
  constexpr double kMemory = 0.95;
  const double simulated = job().nodes.cache_of(current_rank());
  if (simulated == kInfinity) return cache_bytes;
  Footprint& footprint = *footprints;
  const double traffic = job().nodes.account_of(current_rank()).traffic;
  footprint.recent_traffic =
      kMemory * footprint.recent_traffic + traffic - std::exchange(footprint.traffic_counted, traffic);
  return std::min(cache_bytes, static_cast<std::size_t>(footprint.recent_traffic > simulated ? simulated / 16
                                                                                             : simulated));
}

}  // namespace

void start_warming(std::span<const std::span<std::byte>> (*variables)()) {
  const long largest = std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE));
  cache_bytes = largest > 0 ? std::min<std::size_t>(largest, kMostWarmedBytes) : kMostWarmedBytes;
  list_variables = variables;
  add_switch_hook({.leave = leave_rank});
}

void note_allocation(const void* block, std::size_t size) {
  if (size > cache_bytes) return;
  const Extent extent = extent_of({static_cast<const std::byte*>(block), size});
  Log& log = size < kSmallestOwnBlock ? new_runs : new_blocks;
  if (&log == &new_runs && log.count > 0) {
    Extent& run = log.extents[log.count - 1];
    if (extent.begin - run.begin <= run.size() + kCacheLineBytes) {
      run.end = std::max(run.end, extent.end);
      return;
    }
  }
  log.add(extent);
}

void note_release(const void* block, std::size_t size) {
  if (size < kSmallestOwnBlock || cache_bytes == 0) return;
  const auto begin = reinterpret_cast<std::uintptr_t>(block);
  for (std::size_t i = new_blocks.count; i-- > 0;) {
    if (new_blocks.extents[i].begin != begin) continue;
    new_blocks.extents[i] = new_blocks.extents[--new_blocks.count];
    return;
  }
  new_blocks.add({begin, begin});
}

Caches warming::warm(std::uint32_t call_site) {
  // Sorting an extent takes as long as reading so much.
  constexpr std::size_t kBytesForExtent = 1024;
  is_due = false;
  computed = 0;
  penalty.reset();
  Resumption& resumption = *(present_resumption = &resumptions[call_site]);
  const Caches caches = resumption.choose_caches();
  if (caches == Caches::Neglected) return caches;
  const std::size_t room = room_in_caches();
  if (caches != Caches::Warm && caches != Caches::WarmSample) return caches;
  const Footprint* footprint = footprints.find(current_rank());
  std::size_t cost = footprint ? footprint->extents() * kBytesForExtent : 0;
  for (const Extent& extent : choose_extents(std::min(std::max(resumption.reach(), kLeastReach), room))) {
    cost += extent.size();
    for (std::uintptr_t line = extent.begin; line < extent.end; line += kCacheLineBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(line));
      // AMD's cores drop the prefetches that come faster than memory answers.
      __builtin_ia32_lfence();
    }
  }
  resumption.note_cost(cost);
  return caches;
}

}  // namespace emu::shim
