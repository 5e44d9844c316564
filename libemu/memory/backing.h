// The addresses of folded memory, and the few real pages behind them.
//
// One block is mapped again and again over whatever the program may write but nobody reads. That leaves two
// costs: a mapping for each repetition, of which Linux allows 65,530; and page tables, 8 bytes for each page
// that is touched. Huge pages divide the second by 512, and the page faults with it.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "libemu/memory/folding.h"

namespace emu {

class Backing {
 public:
  // Large enough that a terabyte fits in the default number of mappings; only touched small pages count.
  static constexpr std::size_t kBlockBytes = std::size_t{64} << 20;

  static constexpr std::size_t kUnfoldedBytes = 16 * kBlockBytes;

  Backing() = default;
  ~Backing();
  Backing(const Backing&) = delete;
  Backing& operator=(const Backing&) = delete;

  // The arena will use the host's pool of huge pages, if it has any by then.
  void prefer_huge_pages() { prefers_huge_pages_ = true; }
  // Takes them now, or throws InputError.
  void require_huge_pages();
  // What was taken from the pool. The kernel counts it in no process's resident size.
  std::size_t huge_bytes() const { return huge_.bytes; }

  // Sets aside `wanted` addresses; or `enough` of them, if the process may only have so many. All that
  // follows is in offsets from the first. These throw ResourceError.
  ByteRange reserve(std::size_t wanted, std::size_t enough);
  void extend_arena(std::size_t end);
  void make_usable(ByteRange range);

  // Gives the start of the arena pages of its own, for code that is timed on it: repetitions of the block
  // would find each other in the caches. They cost what one rank touches, up to kUnfoldedBytes. The contents
  // stay.
  void unfold_start();
  // Each of its real pages, once.
  std::array<std::span<const std::byte>, 2> distinct_memory() const;

  // Maps the block over the whole pages of a usable range. False if that would take too many mappings.
  bool cover(ByteRange range);
  // Puts blank pages back in place of each cover that overlaps the range.
  void uncover(ByteRange range) {
    if (!covered_.empty()) remove_covers(range);
  }
  bool ever_covered() const { return ever_covered_; }

 private:
  struct HugeBlock {
    int file = -1;
    ino_t inode = 0;
    std::size_t bytes = 0;
  };

  bool take_huge_pages();
  bool map_huge_block(std::size_t offset);
  void map_small_block(std::size_t offset, std::size_t size);
  void map_blank(ByteRange range);
  void remove_covers(ByteRange range);
  void* at(std::size_t offset) const { return reinterpret_cast<void*>(base_ + offset); }

  std::uintptr_t base_ = 0;
  std::size_t reserved_ = 0;
  bool maps_on_demand_ = false;
  bool prefers_huge_pages_ = false;
  bool start_is_unfolded_ = false;
  std::size_t arena_end_ = 0;
  void* small_block_ = nullptr;
  HugeBlock huge_;
  std::map<std::size_t, std::size_t> covered_;  // from begin to end
  std::size_t covering_mappings_ = 0;
  bool ever_covered_ = false;
};

}  // namespace emu
