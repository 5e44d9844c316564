#include "preload/image/privatization/shared_pages.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <iterator>

#include "libemu/base/error.h"
#include "libemu/base/pages.h"

namespace emu::shim {
namespace {

// Threads, large allocations and folding need the rest.
constexpr double kShareOfMappingsForViews = 0.5;

bool has_room_for_views(std::size_t size, int count) {
  std::ifstream maps("/proc/self/maps");
  const std::int64_t in_use = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  return size <= file_size.rlim_cur && static_cast<double>(in_use + count) <=
                                           kShareOfMappingsForViews * static_cast<double>(most_mappings());
}

std::byte* map_views(int file, std::size_t size, int count) {
  void* room = mmap(nullptr, size * count, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return nullptr;
  for (int view = 0; view < count; ++view)
    if (mmap(static_cast<std::byte*>(room) + view * size, size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file, 0) == MAP_FAILED) {
      munmap(room, size * count);
      return nullptr;
    }
  return static_cast<std::byte*>(room);
}

}  // namespace

bool is_blank_page(const std::byte* page) {
  static constexpr std::array<std::byte, kPageBytes> kZeros{};
  return std::memcmp(page, kZeros.data(), kPageBytes) == 0;
}

std::int64_t most_mappings() {
  std::int64_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  return limit;
}

std::byte* shared_views(std::span<const InitialPage> pages, std::size_t size, int count) {
  if (count < 2 || pages.size() < kFewestSharedPages || !has_room_for_views(size, count)) return nullptr;
  const int file = memfd_create("initial pages", MFD_CLOEXEC);
  if (file < 0) return nullptr;
  const auto store = [&](const InitialPage& page) {
    return pwrite(file, page.contents, kPageBytes, static_cast<off_t>(page.offset)) == ssize_t{kPageBytes};
  };
  const bool is_stored = ftruncate(file, static_cast<off_t>(size)) == 0 && std::ranges::all_of(pages, store);
  std::byte* views = is_stored ? map_views(file, size, count) : nullptr;
  close(file);
  return views;
}

void move_view(std::byte* view, std::size_t size, void* place) {
  const void* moved = mremap(view, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place);
  EMU_ASSERT(moved == place);
}

}  // namespace emu::shim
