#include "preload/libc/memory/census.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "libemu/base/pages.h"
#include "preload/core/sides.h"
#include "preload/libc/resources/memory_figures.h"

namespace emu::shim::census {

std::size_t detail::until_sample = kInterval;
std::array<std::uint32_t, 1 << detail::kFilterBits> detail::records_by_hash;

namespace {

constexpr std::size_t kProbesInAll = 100'000;

struct Record {
  const CallStack* stack;
  std::size_t size;
  int rank;

  Bytes weight() const { return static_cast<Bytes>(std::max(size, kInterval)); }
};

auto& records = *new std::unordered_map<const void*, Record>;

// Terabytes may be allocated and untouched, so only some pages are asked about, evenly spread.
double resident_share(const void* block, std::size_t size, std::size_t probes) {
  probes = std::clamp<std::size_t>(size / kPageBytes, 1, probes);
  std::size_t found = 0;
  for (std::size_t i = 0; i < probes; ++i) {
    const auto* probe = static_cast<const std::byte*>(block) + size / (2 * probes) * (2 * i + 1);
    probe -= reinterpret_cast<std::uintptr_t>(probe) % kPageBytes;
    unsigned char state = 0;
    if (mincore(const_cast<std::byte*>(probe), 1, &state) == 0) found += state & 1;
  }
  return static_cast<double>(found) / static_cast<double>(probes);
}

}  // namespace

void add(const void* block, std::size_t size) {
  remove(block);  // the address is known already if another thread freed it
  const Record& record = records[block] = {&current_call_stack(), size, current_rank()};
  ++detail::records_like(block);
  count_memory(record.rank, record.weight());
}

void remove(const void* block) {
  const auto record = records.find(block);
  if (record == records.end()) return;
  count_memory(record->second.rank, -record->second.weight());
  records.erase(record);
  --detail::records_like(block);
}

std::vector<Holding> holdings() {
  std::map<std::vector<const CodeLocation*>, Holding> by_calls;
  for (const auto& [block, record] : records) {
    const CallSite& site = site_of(*record.stack);
    // Stacks that differ only beyond what is shown would look like repeated lines.
    const auto shown = static_cast<std::ptrdiff_t>(std::min(site.frames.size(), CallSite::kFramesShown));
    Holding& holding =
        by_calls.try_emplace({site.frames.begin(), site.frames.begin() + shown}, Holding{&site})
            .first->second;
    const auto size = static_cast<Bytes>(record.size);
    const Bytes weight = record.weight();
    holding.allocated += weight;
    holding.resident += static_cast<Bytes>(
        static_cast<double>(weight) * resident_share(block, record.size, 1 + kProbesInAll / records.size()));
    holding.blocks += weight / size;
    holding.largest_block = std::max(holding.largest_block, size);
  }
  std::vector<Holding> all;
  all.reserve(by_calls.size());
  for (const auto& [calls, holding] : by_calls) all.push_back(holding);
  return all;
}

}  // namespace emu::shim::census
