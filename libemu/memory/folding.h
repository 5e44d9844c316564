// Memory whose contents do not matter takes no room.
//
// A shared allocation is garbage throughout, so all ranks get the same addresses: one arena, with a single
// block mapped over it again and again. A partially shared allocation has private windows, so it needs
// addresses of its own; they cost nothing until touched, and are kept for the rank's next such allocation.
// Messages copy the windows and skip the rest. All records are kept outside the folded memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libemu/base/prefetch.h"

namespace emu {

struct ByteRange {
  std::size_t begin = 0;
  std::size_t end = 0;
};

class Backing;

class Folding {
 public:
  // A stretch of memory that is either all folded or all private.
  struct Stretch {
    std::size_t size;
    bool folded;
  };

  explicit Folding(int ranks);
  void set_ranks(int ranks);
  ~Folding();
  Folding(const Folding&) = delete;
  Folding& operator=(const Folding&) = delete;

  // Both throw ResourceError when the host's addresses or mappings run out.
  void* allocate_shared(int rank, std::size_t size, std::size_t alignment = kAlignment);

  // `windows` are ascending and disjoint. The first window of successive allocations lands on the same pages,
  // wherever it lies in the buffer, so a moving window leaves none behind.
  void* allocate_partial(int rank, std::size_t size, std::span<const ByteRange> windows,
                         std::size_t alignment = kAlignment);

  // For a partially shared allocation that the program really writes: what lies between its windows then
  // takes no memory even so, until it is released. That costs mappings; false if too few were left for it.
  bool fold_pages(int rank, const void* allocation);

  // For the start of a live allocation of that rank.
  void release(int rank, const void* allocation);
  std::size_t size_of(int rank, const void* allocation) const;

  bool owns(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - base_ < reserved_;
  }

  Backing& backing() { return *backing_; }

  // The first stretch of the `size` bytes at an address that we own.
  Stretch classify(int rank, const void* address, std::size_t size) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - base_;
    if (offset >= kArenaBytes) return classify_partial(rank, offset, size);
    return {std::min(size, kArenaBytes - offset), true};
  }

  // Starts loading the rank's records: depth 0, then 1.
  void prefetch_records(int rank, int depth) const {
    if (reserved_ == 0) return;
    if (depth == 0) return prefetch(&records_[rank]);
    const std::span<const Slot> slots = records_[rank].slots;
    for (const Slot& slot : slots.first(std::min<std::size_t>(slots.size(), 4))) prefetch(&slot);
  }

 private:
  static constexpr std::size_t kAlignment = 64;
  static constexpr std::size_t kArenaBytes = std::size_t{1} << 41;

  // Like every position below, these are offsets from base_.
  struct Slot {
    ByteRange reserved;
    ByteRange buffer;  // empty while the slot awaits reuse
    ByteRange first_window;
    std::vector<ByteRange> later_windows;
  };

  struct RankRecords {
    std::vector<Slot> slots;             // ascending
    std::vector<ByteRange> shared;       // ascending
    mutable std::size_t last_found = 0;  // the slot to try first
  };

  void reserve_addresses();
  ByteRange take_addresses(int rank, std::size_t size);
  Slot& slot_for(int rank, std::size_t before_anchor, std::size_t after_anchor);
  const Slot* find_slot(int rank, std::size_t offset) const;
  Stretch classify_partial(int rank, std::size_t offset, std::size_t size) const;
  std::byte* at(std::size_t offset) const { return reinterpret_cast<std::byte*>(base_ + offset); }
  std::size_t offset_of(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - base_;
  }

  std::uintptr_t base_ = 0;
  std::size_t reserved_ = 0;
  std::size_t partial_end_ = kArenaBytes;
  ByteRange small_slots_;  // what is left of the stretch that they are cut from
  int ranks_;
  std::vector<RankRecords> records_;
  std::unique_ptr<Backing> backing_;
};

}  // namespace emu
