// Folding an array of numbers seldom changes what a program does, and folding its indices nearly always does.
// No type survives compilation, but the bits tell: read as floating point, an integer or a pointer is
// absurdly small. So a few words of an allocation are read when it is released, or when the run ends.
#include "preload/observers/advice/memory_use.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <unordered_map>

#include "libemu/base/random.h"
#include "preload/core/interposing.h"
#include "preload/libc/memory/allocation.h"

namespace emu::shim::advice {
namespace {

using Word = std::uint64_t;

constexpr std::size_t kWordsRead = 256;
constexpr std::size_t kReadingsOfASite = 16;

struct Tally {
  SiteUse use;
  Bytes live = 0;
  std::size_t readings = 0;
  Bytes largest_read = 0;
  bool has_floating_point = false;
  bool has_integers = false;
};

struct Block {
  std::size_t site;
  Bytes size;
  bool folded;
};

struct Records {
  std::vector<Tally> tallies;                          // by the index of the site
  std::unordered_multimap<const void*, Block> blocks;  // folded ones share their addresses
  Bytes live = 0;
  Bytes peak = 0;
  Random random;
};

Records* records = nullptr;

// Integers below 200 million fall under both lower bounds, and negative ones are not numbers at all.
bool looks_like_floating_point(Word word) {
  const auto within = [](double value, double low, double high) {
    return value == 0 || (std::abs(value) > low && std::abs(value) < high);
  };
  const auto [first, second] = std::bit_cast<std::array<float, 2>>(word);
  return within(std::bit_cast<double>(word), 1e-250, 1e100) ||
         (within(first, 1e-30, 1e20) && within(second, 1e-30, 1e20));
}

void read_contents(const void* address, const Block& block) {
  Tally& tally = records->tallies[block.site];
  const std::size_t length = block.size / sizeof(Word);
  if (block.folded || length == 0) return;
  if (tally.readings >= kReadingsOfASite && block.size < 2 * tally.largest_read) return;

  std::array<Word, kWordsRead> words{};
  std::array<iovec, kWordsRead> places{};
  const std::size_t count = std::min(length, kWordsRead);
  // The ends are where a header would be. A regular stride could miss one member of a structure every time.
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t at = count == length || i == 0 ? i
                           : i == 1                  ? length - 1
                                                     : records->random.below(length);
    places[i] = {static_cast<Word*>(const_cast<void*>(address)) + at, sizeof(Word)};
  }
  // Through the kernel, since another thread may have freed the block, or the program protected it.
  const iovec into{words.data(), count * sizeof(Word)};
  if (process_vm_readv(EMU_REAL(getpid)(), &into, 1, places.data(), count, 0) <= 0) return;

  ++tally.readings;
  tally.largest_read = std::max(tally.largest_read, block.size);
  for (const Word word : words)
    if (word != 0) (looks_like_floating_point(word) ? tally.has_floating_point : tally.has_integers) = true;
}

void on_allocation(const Allocation& allocation, const void* address, bool folded) {
  const std::size_t index = allocation.site.index;
  const auto size = static_cast<Bytes>(allocation.size);
  if (index >= records->tallies.size()) records->tallies.resize(index + 1);
  Tally& tally = records->tallies[index];
  tally.use.site = &allocation.site;
  ++tally.use.allocations;
  tally.use.largest = std::max(tally.use.largest, size);
  tally.use.peak = std::max(tally.use.peak, tally.live += size);
  records->peak = std::max(records->peak, records->live += size);
  records->blocks.emplace(address, Block{index, size, folded});
}

void on_release(const void* address) {
  const auto found = records->blocks.find(address);
  if (found == records->blocks.end()) return;
  const Block& block = found->second;
  read_contents(address, block);
  records->tallies[block.site].live -= block.size;
  records->live -= block.size;
  records->blocks.erase(found);
}

Contents contents_of(const Tally& tally) {
  if (tally.has_integers) return tally.has_floating_point ? Contents::Mixed : Contents::Integers;
  if (tally.has_floating_point) return Contents::FloatingPoint;
  return tally.readings > 0 ? Contents::Zeros : Contents::Unknown;
}

}  // namespace

void watch_memory() {
  records = new Records;
  set_allocation_observer({on_allocation, on_release});
}

MemoryUse memory_use() {
  for (const auto& [address, block] : records->blocks) read_contents(address, block);
  MemoryUse use{records->peak};
  for (Tally& tally : records->tallies) {
    tally.use.contents = contents_of(tally);
    if (tally.use.site) use.sites.push_back(tally.use);
  }
  std::ranges::stable_sort(use.sites, std::greater{}, &SiteUse::peak);
  return use;
}

}  // namespace emu::shim::advice
