// Pages that start alike in many ranks are stored once, in a file in memory. Each rank maps that privately,
// so the kernel copies a page only when the rank writes to it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace emu::shim {

// A page of zeros need not be copied into fresh memory, where it then takes no room.
bool is_blank_page(const std::byte* page);

// vm.max_map_count
std::int64_t most_mappings();

struct InitialPage {
  std::size_t offset;
  const std::byte* contents;
};

// Less than this for each rank is not worth a mapping.
constexpr std::size_t kFewestSharedPages = 16;

// So many views of `size` bytes, side by side, which are blank but for those pages. Null if the kernel's
// mappings are too few for that; the caller must then copy.
std::byte* shared_views(std::span<const InitialPage> pages, std::size_t size, int count);

// It replaces what was there.
void move_view(std::byte* view, std::size_t size, void* place);

}  // namespace emu::shim
