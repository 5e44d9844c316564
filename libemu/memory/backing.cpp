#include "libemu/memory/backing.h"

#include <fcntl.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"

namespace emu {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kBlank = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
// Linux puts nothing between a program's heap, near 0, and 21 TiB, whatever the limit on the stack.
constexpr std::uintptr_t kQuietAddress = std::uintptr_t{1} << 42;
// Stacks, copies of libraries and the program need the other mappings.
constexpr std::size_t kMostCoveringMappings = 24'000;
constexpr std::size_t kMostMappingsOfShortBlock = 4096;
constexpr std::size_t kWorthCovering = 16 * kPageBytes;
// Programs pick small numbers for dup2().
constexpr int kFirstDescriptor = 512;

[[noreturn]] void out_of_addresses(const char* what, std::size_t size) {
  throw ResourceError(
      format("cannot map {} bytes for {}: {}.\nFolded memory still takes addresses (try `ulimit -v "
             "unlimited`), and a mapping (vm.max_map_count) for each 64 MiB that one rank folds.",
             size, what, std::strerror(errno)));
}

void keep_small_and_out_of_dumps(void* address, std::size_t size) {
  madvise(address, size, MADV_NOHUGEPAGE);
  madvise(address, size, MADV_DONTDUMP);
}

// A cover also splits the mapping that it lies in.
std::size_t mappings_to_cover(std::size_t size) {
  return round_up(size, Backing::kBlockBytes) / Backing::kBlockBytes + 1;
}

ino_t inode_of(int file) {
  struct stat status {};
  return fstat(file, &status) == 0 ? status.st_ino : 0;
}

// Private ones would be one page of zeros for as long as they are only read.
std::byte* new_pages(std::size_t size) {
  void* pages = mmap(nullptr, size, kReadWrite, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) out_of_addresses("folded memory", size);
  return static_cast<std::byte*>(pages);
}

void move_pages(std::byte* pages, std::size_t size, void* place) {
  if (mremap(pages, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED)
    out_of_addresses("folded memory", size);
}

}  // namespace

Backing::~Backing() {
  if (reserved_ != 0) munmap(at(0), reserved_);
  if (small_block_) munmap(small_block_, kBlockBytes);
  if (huge_.file >= 0) close(huge_.file);
}

ByteRange Backing::reserve(std::size_t wanted, std::size_t enough) {
  if (void* mapping = mmap(nullptr, wanted + kHugePageBytes, kReadWrite, kBlank, -1, 0);
      mapping != MAP_FAILED) {
    base_ = round_up(reinterpret_cast<std::uintptr_t>(mapping), kHugePageBytes);
    reserved_ = wanted;
    keep_small_and_out_of_dumps(at(0), reserved_);
    return {base_, base_ + reserved_};
  }
  // Under `ulimit -v` or strict overcommit, even a reservation counts. So take a range that nothing else will
  // come to, and map only what is used. The kernel looks for an overlap before it looks at the limit.
  base_ = kQuietAddress;
  if (mmap(at(0), enough, PROT_NONE, kBlank | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED && errno != ENOMEM)
    out_of_addresses("folded memory", enough);
  maps_on_demand_ = true;
  reserved_ = enough;
  return {base_, base_ + reserved_};
}

// Allocating the pages at once turns a shortage into an error here, not a SIGBUS later.
bool Backing::take_huge_pages() {
  const int created = memfd_create("emurun-folded", MFD_CLOEXEC | MFD_HUGETLB | MAP_HUGE_2MB);
  if (created < 0) return false;
  std::size_t bytes = 0;
  while (bytes < kBlockBytes) {
    if (fallocate(created, 0, static_cast<off_t>(bytes), kHugePageBytes) == 0)
      bytes += kHugePageBytes;
    else if (errno != EINTR)
      break;
  }
  const int file = bytes == 0 ? -1 : fcntl(created, F_DUPFD_CLOEXEC, kFirstDescriptor);
  if (file >= 0) huge_ = {file, inode_of(file), bytes};
  close(created);
  return file >= 0;
}

void Backing::require_huge_pages() {
  if (take_huge_pages()) return;
  throw InputError(
      format("--huge-pages on: the host has no free huge page of 2 MiB.\nHave root run `hugeadm "
             "--pool-pages-min 2MB:+{}` or `scripts/huge-pages reserve`, or use --huge-pages auto.",
             kBlockBytes / kHugePageBytes));
}

// Huge pages can only be mapped again through a descriptor, which the program may have closed. The contents
// are garbage, so the arena can go on with small pages at any point.
bool Backing::map_huge_block(std::size_t offset) {
  if (huge_.bytes == 0 || inode_of(huge_.file) != huge_.inode) return false;
  if (huge_.bytes < kBlockBytes && offset / huge_.bytes >= kMostMappingsOfShortBlock) return false;
  return mmap(at(offset), huge_.bytes, kReadWrite, MAP_SHARED | MAP_FIXED, huge_.file, 0) != MAP_FAILED;
}

void Backing::map_small_block(std::size_t offset, std::size_t size) {
  if (!small_block_) small_block_ = new_pages(kBlockBytes);
  // With an old size of 0, mremap maps the same pages again.
  if (mremap(small_block_, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, at(offset)) == MAP_FAILED)
    out_of_addresses("folded allocations", size);
}

void Backing::extend_arena(std::size_t end) {
  while (start_is_unfolded_ && arena_end_ < std::min(end, kUnfoldedBytes)) {
    const std::size_t size = kBlockBytes - arena_end_ % kBlockBytes;
    move_pages(new_pages(size), size, at(arena_end_));
    arena_end_ += size;
  }
  if (arena_end_ < end && std::exchange(prefers_huge_pages_, false) && huge_.bytes == 0) take_huge_pages();
  while (arena_end_ < end) {
    if (map_huge_block(arena_end_)) {
      arena_end_ += huge_.bytes;
    } else {
      const std::size_t size = kBlockBytes - arena_end_ % kBlockBytes;
      map_small_block(arena_end_, size);
      arena_end_ += size;
    }
  }
}

void Backing::unfold_start() {
  if (std::exchange(start_is_unfolded_, true)) return;
  const std::size_t end = std::min(arena_end_, kUnfoldedBytes);
  for (std::size_t offset = 0; offset < end; offset += kBlockBytes) {
    const std::size_t size = std::min(kBlockBytes, end - offset);
    std::byte* own = new_pages(size);
    // What nobody has touched stays so.
    std::vector<unsigned char> is_resident(size / kPageBytes);
    mincore(at(offset), size, is_resident.data());
    for (std::size_t page = 0; page < is_resident.size(); ++page)
      if ((is_resident[page] & 1) != 0)
        std::memcpy(own + page * kPageBytes, at(offset + page * kPageBytes), kPageBytes);
    move_pages(own, size, at(offset));
  }
}

std::array<std::span<const std::byte>, 2> Backing::distinct_memory() const {
  const auto bytes_at = [](const void* start, std::size_t size) {
    return std::span(static_cast<const std::byte*>(start), size);
  };
  const std::size_t own = start_is_unfolded_ ? std::min(arena_end_, kUnfoldedBytes) : 0;
  if (huge_.bytes != 0 && arena_end_ > own) return {bytes_at(at(0), own + huge_.bytes)};
  const bool uses_block = small_block_ && (arena_end_ > own || ever_covered_);
  return {bytes_at(at(0), own), bytes_at(small_block_, uses_block ? kBlockBytes : 0)};
}

void Backing::map_blank(ByteRange range) {
  const std::size_t size = range.end - range.begin;
  if (mmap(at(range.begin), size, kReadWrite, kBlank | MAP_FIXED, -1, 0) == MAP_FAILED)
    out_of_addresses("partially shared buffers", size);
  keep_small_and_out_of_dumps(at(range.begin), size);
}

void Backing::make_usable(ByteRange range) {
  if (maps_on_demand_) map_blank(range);
}

bool Backing::cover(ByteRange range) {
  const std::size_t begin = round_up(range.begin, kPageBytes);
  const std::size_t end = round_down(range.end, kPageBytes);
  if (begin + kWorthCovering > end) return true;
  if (const auto same = covered_.find(begin); same != covered_.end() && same->second == end) return true;
  remove_covers({begin, end});
  if (covering_mappings_ + mappings_to_cover(end - begin) > kMostCoveringMappings) return false;
  for (std::size_t offset = begin; offset < end; offset += kBlockBytes)
    map_small_block(offset, std::min(kBlockBytes, end - offset));
  covered_[begin] = end;
  ever_covered_ = true;
  covering_mappings_ += mappings_to_cover(end - begin);
  return true;
}

void Backing::remove_covers(ByteRange range) {
  auto cover = covered_.lower_bound(range.begin);
  if (cover != covered_.begin() && std::prev(cover)->second > range.begin) --cover;
  for (; cover != covered_.end() && cover->first < range.end; cover = covered_.erase(cover)) {
    map_blank({cover->first, cover->second});
    covering_mappings_ -= mappings_to_cover(cover->second - cover->first);
  }
}

}  // namespace emu
