// We do not know what a rank is about to touch, only what it owns. Its smallest blocks are the likeliest to
// be in a real cache, so those are warmed, up to what it could read before it next waits. Where that is
// costly, a trial with and without shows whether it makes a difference.
#include "preload/core/warming.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kSmallestOwnBlock = 4096;  // smaller ones are only known as runs of neighbours
constexpr std::size_t kMostExtents = 512;
constexpr std::size_t kMostWarmedBytes = std::size_t{32} << 20;
constexpr double kFastestBytesPerNanosecond = 128;

struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  std::size_t size() const { return end - begin; }
};

// A record that has gone stale does no harm, since a prefetch cannot fault.
struct Footprint {
  std::vector<Extent> blocks;
  std::vector<Extent> runs;
  double traffic_counted = 0;
  double recent_traffic = 0;
};

// What the running rank has allocated since it was switched in. Noting that is part of its measured time, so
// the sorting is left for later.
struct Log {
  std::array<Extent, kMostExtents> extents;
  std::size_t count = 0;

  std::span<Extent> used() { return {extents.data(), count}; }
};

bool may_be_interpreter = false;

// Of the places where ranks go on after a wait.
class Resumption {
 public:
  std::size_t reach() const {
    return uses_ == 0 ? kMostWarmedBytes
                      : static_cast<std::size_t>(longest_lately_ * kFastestBytesPerNanosecond);
  }

  std::int64_t uses() const { return uses_; }
  bool is_on_trial() const { return uses_ >= next_trial_; }
  bool wants_warming() const { return is_on_trial() ? tried_ % 2 == 0 : matters_; }
  bool matters() const { return matters_; }

  void add(Nanoseconds computed, std::size_t bytes) {
    constexpr double kMemory = 0.99;
    longest_lately_ = std::max(static_cast<double>(computed), kMemory * longest_lately_);
    if (is_on_trial()) try_out(computed, bytes);
    ++uses_;
  }

 private:
  static constexpr std::size_t kTries = 24;

  void try_out(Nanoseconds computed, std::size_t bytes) {
    // Then warming takes a few hundredths of the time, or hardly any.
    const bool is_cheap = static_cast<double>(bytes) < std::max(longest_lately_ / 2, 16e3);
    if (tried_ == 0 && is_cheap) return conclude(true);
    if (tried_ % 2 == 0) warmed_ = bytes;
    lengths_.resize(2 * kTries);
    lengths_[tried_ % 2 * kTries + tried_ / 2] = static_cast<float>(computed);
    if (++tried_ < 2 * kTries) return;
    const std::span<float> warm = std::span(lengths_).first(kTries), cold = std::span(lengths_).last(kTries);
    std::ranges::sort(warm);
    std::ranges::sort(cold);
    // Reading so many of an interpreter's objects drives out more than it brings, for the next rank too.
    const bool is_dear = static_cast<double>(warmed_) > kFastestBytesPerNanosecond / 2 * warm[kTries / 2];
    if (is_dear && may_be_interpreter) return conclude(false);
    // In doubt it matters.
    constexpr float kNegligible = 1.03F;
    conclude(cold[kTries / 2] > kNegligible * warm[kTries / 3]);
  }

  void conclude(bool matters) {
    matters_ = matters;
    tried_ = 0;
    next_trial_ = 8 * (uses_ + 1);
  }

  double longest_lately_ = 0;
  std::int64_t uses_ = 0;
  std::int64_t next_trial_ = 64;
  std::size_t tried_ = 0;
  std::size_t warmed_ = 0;  // at the last try
  bool matters_ = true;
  std::vector<float> lengths_;
};

PerRank<Footprint> footprints;
Log new_blocks, new_runs;
auto& resumptions = *new std::unordered_map<std::uint32_t, Resumption>;
Resumption* present_resumption = nullptr;
std::size_t bytes_within_reach = 0;
std::size_t cache_bytes = 0;
std::span<const std::span<std::byte>> (*list_variables)() = nullptr;

void keep_smallest(std::vector<Extent>& extents) {
  std::ranges::sort(extents, {}, &Extent::size);
  if (extents.size() > kMostExtents) extents.resize(kMostExtents);
}

void merge_runs(std::vector<Extent>& runs) {
  std::ranges::sort(runs, {}, &Extent::begin);
  std::size_t kept = 0;
  for (const Extent run : runs) {
    if (kept > 0 && run.begin <= runs[kept - 1].end + kCacheLineBytes)
      runs[kept - 1].end = std::max(runs[kept - 1].end, run.end);
    else
      runs[kept++] = run;
  }
  runs.resize(kept);
  // The shortest are mostly what was freed again.
  std::ranges::sort(runs, std::greater(), &Extent::size);
  if (runs.size() > kMostExtents) runs.resize(kMostExtents);
  std::ranges::reverse(runs);
}

void leave_rank(int) {
  if (Resumption* resumption = std::exchange(present_resumption, nullptr))
    resumption->add(warming::computed, bytes_within_reach);
  warming::is_due = true;
  if (new_blocks.count + new_runs.count == 0) return;
  Footprint& footprint = *footprints;
  for (const auto& [log, extents, tidy] : {std::tuple(&new_blocks, &footprint.blocks, &keep_smallest),
                                           std::tuple(&new_runs, &footprint.runs, &merge_runs)}) {
    if (log->count == 0) continue;
    extents->insert(extents->end(), log->used().begin(), log->used().end());
    log->count = 0;
    tidy(*extents);
  }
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
  if (const Footprint* footprint = footprints.find(current_rank())) {
    std::ranges::for_each(footprint->blocks, consider);
    std::ranges::for_each(footprint->runs, consider);
  }
  for (const std::span<std::byte> variables : list_variables()) consider(extent_of(variables));
  consider({reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)), extent_of(current_stack()).end});
  std::ranges::sort(chosen, std::greater(), &Extent::size);
  std::size_t count = 0;
  bytes_within_reach = 0;
  while (count < chosen.size() && bytes_within_reach + chosen[chosen.size() - 1 - count].size() <= reach)
    bytes_within_reach += chosen[chosen.size() - ++count].size();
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

void start_warming(std::span<const std::span<std::byte>> (*variables)(), bool loads_mpi_late) {
  may_be_interpreter = loads_mpi_late;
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
  if (log.count < kMostExtents) log.extents[log.count++] = extent;
}

void note_release(const void* block, std::size_t size) {
  if (size < kSmallestOwnBlock || cache_bytes == 0) return;
  const auto begin = reinterpret_cast<std::uintptr_t>(block);
  for (std::size_t i = new_blocks.count; i-- > 0;) {
    if (new_blocks.extents[i].begin != begin) continue;
    new_blocks.extents[i] = new_blocks.extents[--new_blocks.count];
    return;
  }
  if (Footprint* footprint = footprints.find(current_rank()))
    std::erase_if(footprint->blocks, [&](const Extent& extent) { return extent.begin == begin; });
}

bool warming::warm(std::uint32_t call_site) {
  // Where a rank does next to nothing, a few warm turns give the price of all.
  constexpr std::size_t kLeastReach = 128 << 10;
  constexpr std::int64_t kOneIn = 16;
  is_due = false;
  computed = 0;
  bytes_within_reach = 0;
  Resumption& resumption = *(present_resumption = &resumptions[call_site]);
  if (resumption.reach() < kLeastReach && resumption.uses() % kOneIn != 0) return false;
  const std::size_t reach = std::min(std::max(resumption.reach(), kLeastReach), room_in_caches());
  if (!resumption.wants_warming()) return !resumption.matters();
  for (const Extent& extent : choose_extents(reach))
    for (std::uintptr_t line = extent.begin; line < extent.end; line += kCacheLineBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(line));
      // AMD's cores drop the prefetches that come faster than memory answers.
      __builtin_ia32_lfence();
    }
  return true;
}

}  // namespace emu::shim
