#include "preload/libc/memory/start_up_heap.h"

#include <cstring>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "libemu/base/pages.h"
#include "preload/core/host_usage.h"
#include "preload/core/run.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/image/privatization/shared_pages.h"

namespace emu::shim {
namespace {

// Of the block as the first rank that made it left it.
struct BlockViews {
  std::byte* next = nullptr;
  int left = 0;
};

auto& start_up_blocks = *new std::vector<std::span<std::byte>>;
auto& views_by_order_and_size = *new std::map<std::pair<std::size_t, std::size_t>, BlockViews>;

BlockViews views_of(std::span<const std::byte> block) {
  std::vector<InitialPage> pages;
  for (std::size_t offset = 0; offset < block.size(); offset += kPageBytes)
    if (!is_blank_page(&block[offset])) pages.push_back({offset, &block[offset]});
  // Blank pages are there to be written.
  if (2 * pages.size() * kPageBytes < block.size()) return {};
  std::byte* views = shared_views(pages, block.size(), rank_count());
  return {views, views ? rank_count() : 0};
}

void share_block(std::span<std::byte> block, BlockViews& views) {
  if (views.left == 0) return;
  --views.left;
  std::byte* view = std::exchange(views.next, views.next + block.size());
  for (std::size_t offset = 0; offset < block.size(); offset += kPageBytes)
    if (std::memcmp(view + offset, &block[offset], kPageBytes) != 0)
      std::memcpy(view + offset, &block[offset], kPageBytes);
  heap_has_shared_pages = true;
  move_view(view, block.size(), block.data());
}

}  // namespace

void note_start_up_block(void* block, std::size_t size, bool zeroed) {
  const std::span pages(static_cast<std::byte*>(block), size / kPageBytes * kPageBytes);
  if (current_rank() == detail::rank_in_start_up) start_up_blocks.push_back(pages);
  if (!zeroed) return;
  for (std::size_t offset = 0; offset < pages.size(); offset += kPageBytes)
    if (!is_blank_page(&pages[offset])) std::memset(&pages[offset], 0, kPageBytes);
  std::memset(pages.data() + pages.size(), 0, size - pages.size());
}

void forget_start_up_block(const void* block) {
  std::erase_if(start_up_blocks, [&](std::span<std::byte> known) { return known.data() == block; });
}

// If a constructor waits, so that another rank starts meanwhile, the first keeps its own pages.
void begin_start_up() {
  start_up_blocks.clear();
  detail::rank_in_start_up = current_rank();
}

void end_start_up() {
  if (detail::rank_in_start_up != current_rank()) return;
  detail::rank_in_start_up = -1;
  if (start_up_blocks.empty()) return;
  // Another thread could write between the comparison and the move.
  if (company_of_rank && company_of_rank() != Company::None) return start_up_blocks.clear();
  const EmulatorScope scope;
  if (detail::rank_in_start_up >= 0) return;
  for (std::size_t order = 0; order < start_up_blocks.size(); ++order) {
    const std::span<std::byte> block = start_up_blocks[order];
    const auto [known, is_new] = views_by_order_and_size.try_emplace({order, block.size()});
    if (is_new) known->second = views_of(block);
    share_block(block, known->second);
  }
  start_up_blocks.clear();
}

}  // namespace emu::shim
