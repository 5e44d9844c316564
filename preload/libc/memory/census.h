// Which call sites hold the heap. It is always kept, so that a run that is short of memory can say why.
//
// Every large block is recorded. Of the small ones, only one in each kInterval bytes is, and stands for them
// all. All of this is for the simulator's thread.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "libemu/base/quantities.h"
#include "preload/image/stacks/call_sites.h"

namespace emu::shim::census {

// A prime, so that a loop's allocations are sampled in turn.
inline constexpr std::size_t kInterval = 262'139;

namespace detail {
inline constexpr int kFilterBits = 14;
extern std::size_t until_sample;
extern std::array<std::uint32_t, 1 << kFilterBits> records_by_hash;

inline std::uint32_t& records_like(const void* block) {
  return records_by_hash[reinterpret_cast<std::uintptr_t>(block) * 0x9e3779b97f4a7c15 >> (64 - kFilterBits)];
}
}  // namespace detail

// Call it once for each allocation.
inline bool wants(std::size_t size) {
  if (size >= kInterval) return true;
  const bool is_due = size >= detail::until_sample;
  detail::until_sample += (is_due ? kInterval : 0) - size;
  return is_due;
}

inline bool may_have(const void* block) { return detail::records_like(block) != 0; }

void add(const void* block, std::size_t size);
void remove(const void* block);

struct Holding {
  const CallSite* site;
  Bytes allocated = 0;
  Bytes resident = 0;  // estimated from some of its pages
  Bytes blocks = 0;
  Bytes largest_block = 0;
};

std::vector<Holding> holdings();

}  // namespace emu::shim::census
