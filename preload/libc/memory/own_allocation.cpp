// The shim's own operator new, which goes past our malloc and any that the application defines.
//
// The simulator hops between the records of thousands of ranks, and with small pages most of its time would
// go to TLB misses. So its records live together, on transparent huge pages where the host allows them.
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstdint>
#include <new>

#include "libemu/base/pages.h"
#include "preload/core/sides.h"
#include "preload/libc/memory/glibc_heap.h"
#include "preload/libc/memory/shortage.h"

namespace {

using emu::kHugePageBytes;

constexpr std::size_t kArenaBytes = std::size_t{16} << 30;
constexpr std::size_t kSlab = std::size_t{16} << 10;
constexpr std::size_t kLargest = std::size_t{1} << 20;
constexpr std::size_t kCacheLine = 64;

// Sizes go 16, 32, 48, 64, 96, 128, 192, 256...
constexpr unsigned class_of(std::size_t size) {
  if (size <= 32) return size > 16;
  const unsigned width = std::bit_width(size - 1);
  return 2 * width - 10 + (((size - 1) >> (width - 2)) & 1);
}

constexpr std::size_t size_of(unsigned size_class) {
  return size_class == 0 ? 16 : std::size_t{3 + size_class % 2} << (size_class / 2 + 3);
}

static_assert(size_of(class_of(17)) == 32 && size_of(class_of(33)) == 48 && size_of(class_of(129)) == 192);

struct FreeBlock {
  FreeBlock* next;
};

std::uintptr_t base = 0;
bool arena_was_refused = false;
std::size_t used = 0;
std::array<FreeBlock*, class_of(kLargest) + 1> free_blocks;
std::array<std::uint8_t, kArenaBytes / kSlab> class_of_slab;

void push(void* block, unsigned size_class) {
  free_blocks[size_class] = new (block) FreeBlock{free_blocks[size_class]};
}

[[gnu::noinline]] bool refill(unsigned size_class) {
  if (arena_was_refused) return false;
  if (base == 0) {
    void* mapping = mmap(nullptr, kArenaBytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    arena_was_refused = mapping == MAP_FAILED;
    if (arena_was_refused) return false;
    madvise(mapping, kArenaBytes + kHugePageBytes, MADV_HUGEPAGE);
    base = emu::round_up(reinterpret_cast<std::uintptr_t>(mapping), kHugePageBytes);
  }
  const std::size_t size = size_of(size_class);
  const std::size_t slabs = (size + kSlab - 1) / kSlab;
  if (used + slabs * kSlab > kArenaBytes) return false;
  for (std::size_t i = 0; i < slabs; ++i) class_of_slab[used / kSlab + i] = size_class;
  for (std::size_t i = slabs * kSlab / size; i-- > 0;)
    push(reinterpret_cast<void*>(base + used + i * size), size_class);
  used += slabs * kSlab;
  return true;
}

// A size that is a multiple of the alignment, up to a cache line, falls in a class that is one too.
void* allocate_own(std::size_t size, std::size_t alignment) {
  if (size <= kLargest && alignment <= kCacheLine && may_touch_records()) {
    const unsigned size_class = class_of((size + alignment - 1) & -alignment);
    if (free_blocks[size_class] || refill(size_class)) {
      FreeBlock* block = free_blocks[size_class];
      free_blocks[size_class] = block->next;
      return block;
    }
  }
  if (void* block = __libc_memalign(alignment, size)) return block;
  emu::shim::explain_refusal(size);
  throw std::bad_alloc();
}

void release_own(void* block) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(block) - base;
  if (offset >= used)
    __libc_free(block);
  else if (may_touch_records())
    push(block, class_of_slab[offset / kSlab]);
}

}  // namespace

void* operator new(std::size_t size) { return allocate_own(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate_own(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { release_own(block); }
void operator delete(void* block, std::size_t) noexcept { release_own(block); }
void operator delete(void* block, std::align_val_t) noexcept { release_own(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { release_own(block); }
