#include "preload/image/privatization/swapped_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/linux.h"
#include "libemu/base/pages.h"
#include "libemu/base/prefetch.h"
#include "preload/core/sides.h"
#include "preload/image/privatization/shared_pages.h"

namespace emu::shim {
namespace {

constexpr std::size_t kLine = 64;
// Ranks mostly differ in a few words, which small chunks copy sooner; but each takes a place in every rank's
// table.
constexpr std::size_t kLargestInSmallChunks = std::size_t{8} << 10;
constexpr std::size_t kLargeChunk = 4 * kLine;
// Comparing this much takes about as long as remapping and the page faults that follow.
constexpr std::size_t kLargestCopied = std::size_t{256} << 10;

bool holds(std::span<std::byte> memory, const std::byte* address) {
  return static_cast<std::size_t>(address - memory.data()) < memory.size();
}

// The page tables move along, or the rank's code would fault at each page that it touches.
bool move_pages(std::byte* from, std::size_t size, std::byte* to) {
  return mremap(from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP, to) != MAP_FAILED;
}

// Kernels before 5.13 cannot, except for anonymous memory that is private.
bool can_move_pages() {
  void* mapping = mmap(nullptr, 2 * kPageBytes, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* pages = static_cast<std::byte*>(mapping);
  const bool can = mapping != MAP_FAILED && move_pages(pages, kPageBytes, pages + kPageBytes);
  munmap(mapping, 2 * kPageBytes);
  return can;
}

}  // namespace

class SwappedMemory::CopiedRegion {
 public:
  CopiedRegion(std::span<std::byte> memory, int ranks)
      : memory(memory),
        chunk_bytes_(memory.size() <= kLargestInSmallChunks ? kLine : kLargeChunk),
        chunks_((memory.size() + chunk_bytes_ - 1) / chunk_bytes_),
        shadow_(memory.begin(), memory.end()) {
    for (std::size_t chunk = 0; chunk < chunks_; ++chunk) {
      // The extra user keeps the initial version from ever being changed in place.
      live_.push_back(new_version(chunk, &memory[chunk * chunk_bytes_], ranks + 1));
    }
    newest_ = live_;
    has_varied_.resize(chunks_);
    tables_.reserve(chunks_ * ranks);
    for (int rank = 0; rank < ranks; ++rank) tables_.insert(tables_.end(), live_.begin(), live_.end());
  }

  // A chunk's initial version has the chunk's number.
  void add_ranks(int ranks) {
    for (int rank = 0; rank < ranks; ++rank)
      for (VersionId chunk = 0; chunk < chunks_; ++chunk) {
        tables_.push_back(chunk);
        ++users_[chunk];
      }
  }

  void leave(int rank) {
    if (std::memcmp(memory.data(), shadow_.data(), memory.size()) == 0) return;
    for (std::size_t chunk = 0; chunk < chunks_; ++chunk) {
      const std::byte* contents = &memory[chunk * chunk_bytes_];
      if (std::memcmp(contents, &shadow_[chunk * chunk_bytes_], length_of(chunk)) == 0) continue;
      std::memcpy(&shadow_[chunk * chunk_bytes_], contents, length_of(chunk));
      note_variation(chunk);
      live_[chunk] = table(rank)[chunk] = store(chunk, live_[chunk], contents);
    }
  }

  void enter(int rank) {
    const VersionId* wanted = table(rank);
    for (const std::size_t chunk : varied_) {
      if (wanted[chunk] == live_[chunk]) continue;
      live_[chunk] = wanted[chunk];
      const std::byte* contents = version(wanted[chunk]);
      copy_chunk(chunk, &memory[chunk * chunk_bytes_], contents);
      copy_chunk(chunk, &shadow_[chunk * chunk_bytes_], contents);
    }
  }

  void prefetch_rank(int rank, int depth) {
    const VersionId* wanted = table(rank);
    for (const std::size_t chunk : varied_) {
      if (depth == 0) prefetch(&wanted[chunk]);
      if (depth == 0 || wanted[chunk] == live_[chunk]) continue;
      for (std::size_t line = 0; line < chunk_bytes_; line += kLine) prefetch(version(wanted[chunk]) + line);
    }
  }

  Piece resolve(int rank, const std::byte* address, std::size_t size, Access access) {
    const std::size_t chunk = (address - memory.data()) / chunk_bytes_;
    const std::size_t within = (address - memory.data()) % chunk_bytes_;
    VersionId& id = table(rank)[chunk];
    if (access == Access::Write && users_[id] > 1) {
      --users_[id];
      note_variation(chunk);
      id = new_version(chunk, version(id), 1);
    }
    return {version(id) + within, std::min(size, length_of(chunk) - within)};
  }

  const std::span<std::byte> memory;

 private:
  using VersionId = std::uint32_t;

  static constexpr std::size_t kShelfBytes = std::size_t{32} << 10;
  struct alignas(kLine) Shelf {
    std::byte bytes[kShelfBytes];
  };

  std::byte* version(VersionId id) {
    const std::size_t offset = id * chunk_bytes_;
    return &shelves_[offset / kShelfBytes]->bytes[offset % kShelfBytes];
  }
  VersionId* table(int rank) { return &tables_[rank * chunks_]; }
  std::size_t length_of(std::size_t chunk) const {
    return std::min(chunk_bytes_, memory.size() - chunk * chunk_bytes_);
  }

  void note_variation(std::size_t chunk) {
    if (!has_varied_[chunk]) varied_.push_back(chunk);
    has_varied_[chunk] = true;
  }

  void copy_chunk(std::size_t chunk, std::byte* to, const std::byte* from) const {
    const std::size_t length = length_of(chunk);
    // Of a constant length, the copy is inlined.
    length == kLine ? std::memcpy(to, from, kLine) : std::memcpy(to, from, length);
  }

  VersionId new_version(std::size_t chunk, const std::byte* contents, int users) {
    const auto id = static_cast<VersionId>(users_.size());
    if (id * chunk_bytes_ % kShelfBytes == 0) shelves_.push_back(std::make_unique_for_overwrite<Shelf>());
    std::memcpy(version(id), contents, length_of(chunk));
    users_.push_back(users);
    return id;
  }

  // A version with one user stays with it, so that no version is ever left without one and none need be
  // freed.
  VersionId store(std::size_t chunk, VersionId old, const std::byte* contents) {
    if (users_[old] == 1) {
      std::memcpy(version(old), contents, length_of(chunk));
      return old;
    }
    --users_[old];
    // Ranks run the same code one after the other, so the last one has often just made the same change.
    VersionId& newest = newest_[chunk];
    if (std::memcmp(version(newest), contents, length_of(chunk)) == 0)
      ++users_[newest];
    else
      newest = new_version(chunk, contents, 1);
    return newest;
  }

  std::size_t chunk_bytes_;
  std::size_t chunks_;
  std::vector<std::size_t> varied_;  // the chunks that have ever had a second version
  std::vector<bool> has_varied_;
  std::vector<std::byte> shadow_;  // what was switched in
  std::vector<VersionId> live_;    // and its versions
  std::vector<VersionId> tables_;  // by rank, then by chunk
  std::vector<VersionId> newest_;
  std::vector<std::unique_ptr<Shelf>> shelves_;
  std::vector<std::int32_t> users_;
};

class SwappedMemory::MappedRegion {
 public:
  MappedRegion(std::span<std::byte> memory, int ranks) : memory(memory) {
    for (std::size_t page = 0; page < memory.size(); page += kPageBytes)
      if (!is_blank_page(&memory[page]))
        initial_pages_.emplace_back(page, std::vector(&memory[page], &memory[page] + kPageBytes));
    is_busy_ = initial_pages_.size() * kPageBytes > memory.size() / 2;
    add_ranks(ranks);
  }

  void add_ranks(int ranks) {
    std::vector<InitialPage> pages;
    for (const auto& [page, contents] : initial_pages_) pages.push_back({page, contents.data()});
    std::byte* views = can_move_pages() ? shared_views(pages, memory.size(), ranks) : nullptr;
    is_view_.resize(is_view_.size() + ranks, views != nullptr);
    if (!views) return add_copies(ranks);
    for (int rank = 0; rank < ranks; ++rank) copies_.push_back(views + rank * memory.size());
  }

  void add_copies(int ranks) {
    void* mapping = mmap(nullptr, memory.size() * ranks, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
      throw ResourceError(
          format("cannot reserve {} bytes of global variables for each of {} ranks: {}.\n"
                 "Use fewer ranks, or lift `ulimit -v`.",
                 memory.size(), ranks, std::strerror(errno)));
    for (int rank = 0; rank < ranks; ++rank) {
      std::byte* copy = copies_.emplace_back(static_cast<std::byte*>(mapping) + rank * memory.size());
      for (const auto& [page, contents] : initial_pages_)
        std::memcpy(copy + page, contents.data(), kPageBytes);
    }
  }

  // A view's changed pages exist only where they are mapped. They cannot move if the program has divided the
  // mapping, as with mprotect().
  void leave(int rank) const {
    const bool has_moved = moves_pages(rank) && move_pages(memory.data(), memory.size(), copy_of(rank));
    if (!has_moved && is_view_[rank]) std::memcpy(copy_of(rank), memory.data(), memory.size());
  }

  void enter(int rank, OnRefusal on_refusal) const {
    if (moves_pages(rank) && move_pages(copy_of(rank), memory.size(), memory.data())) return;
    if (is_view_[rank]) on_refusal(memory.size());
    // With an old size of 0, the same pages are mapped a second time.
    void* mapping = mremap(copy_of(rank), 0, memory.size(), MREMAP_MAYMOVE | MREMAP_FIXED, memory.data());
    if (mapping == MAP_FAILED && errno == ENOMEM) on_refusal(memory.size());
    EMU_ASSERT(mapping != MAP_FAILED);
  }

  Piece resolve(int rank, const std::byte* address, std::size_t size) const {
    const std::size_t offset = address - memory.data();
    return {copy_of(rank) + offset, std::min(size, memory.size() - offset)};
  }

  void before_fork() {
    void* mapping = mmap(nullptr, memory.size(), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EMU_ASSERT(mapping != MAP_FAILED);
    for_child_ = static_cast<std::byte*>(mapping);
    for (std::size_t page = 0; page < memory.size(); page += kPageBytes)
      if (!is_blank_page(&memory[page])) std::memcpy(for_child_ + page, &memory[page], kPageBytes);
  }

  void after_fork(bool in_child) const {
    if (in_child)
      mremap(for_child_, memory.size(), memory.size(), MREMAP_MAYMOVE | MREMAP_FIXED, memory.data());
    else
      munmap(for_child_, memory.size());
  }

  const std::span<std::byte> memory;

 private:
  bool moves_pages(int rank) const { return detail::measuring || is_busy_ || is_view_[rank]; }

  std::byte* copy_of(int rank) const { return copies_[rank]; }

  std::vector<std::byte*> copies_;
  std::vector<bool> is_view_;  // of shared pages, and not a whole copy
  std::vector<std::pair<std::size_t, std::vector<std::byte>>> initial_pages_;  // those that are not blank
  std::byte* for_child_ = nullptr;
  // Arrays start blank. What does not, like the objects of an interpreter, is used all over at every turn.
  bool is_busy_;
};

SwappedMemory::SwappedMemory(int ranks, OnRefusal on_refusal) : ranks_(ranks), on_refusal_(on_refusal) {}
SwappedMemory::~SwappedMemory() = default;

void SwappedMemory::add(std::span<std::byte> memory) {
  if (memory.size() > kLargestCopied) {
    const std::size_t head = -reinterpret_cast<std::uintptr_t>(memory.data()) % kPageBytes;
    const std::size_t pages = (memory.size() - head) / kPageBytes * kPageBytes;
    const MappedRegion& region = mapped_.emplace_back(memory.subspan(head, pages), ranks_);
    if (resident_ >= 0) region.enter(resident_, on_refusal_);
    add(memory.first(head));
    add(memory.subspan(head + pages));
  } else if (!memory.empty()) {
    copied_.emplace_back(memory, ranks_);
  }
}

void SwappedMemory::add_missing(std::span<std::byte> memory) {
  const auto add_around = [&](std::span<std::byte> held) {
    std::byte* end = memory.data() + memory.size();
    if (held.data() >= end || held.data() + held.size() <= memory.data()) return false;
    add_missing({memory.data(), std::max(memory.data(), held.data())});
    add_missing({std::min(end, held.data() + held.size()), end});
    return true;
  };
  if (memory.empty()) return;
  for (const CopiedRegion& region : copied_)
    if (add_around(region.memory)) return;
  for (const MappedRegion& region : mapped_)
    if (add_around(region.memory)) return;
  add(memory);
}

void SwappedMemory::add_ranks(int ranks) {
  ranks_ += ranks;
  for (CopiedRegion& region : copied_) region.add_ranks(ranks);
  for (MappedRegion& region : mapped_) region.add_ranks(ranks);
}

void SwappedMemory::switch_to(int rank) {
  for (CopiedRegion& region : copied_) {
    if (resident_ >= 0) region.leave(resident_);
    region.enter(rank);
  }
  for (const MappedRegion& region : mapped_) {
    if (resident_ >= 0) region.leave(resident_);
    region.enter(rank, on_refusal_);
  }
  resident_ = rank;
}

void SwappedMemory::prefetch_rank(int rank, int depth) {
  for (CopiedRegion& region : copied_) region.prefetch_rank(rank, depth);
}

void SwappedMemory::before_fork() {
  for (MappedRegion& region : mapped_) region.before_fork();
}

void SwappedMemory::after_fork(bool in_child) {
  for (const MappedRegion& region : mapped_) region.after_fork(in_child);
}

Piece SwappedMemory::resolve(int rank, std::byte* address, std::size_t size, Access access) {
  for (CopiedRegion& region : copied_)
    if (holds(region.memory, address)) return region.resolve(rank, address, size, access);
  for (const MappedRegion& region : mapped_)
    if (holds(region.memory, address)) return region.resolve(rank, address, size);
  return {address, size};
}

}  // namespace emu::shim
