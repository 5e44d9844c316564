// Each rank runs the program's constructors, and most build the same tables in every rank. The pages of such
// a block are stored once, until a rank changes them.
#pragma once

#include <cstddef>

namespace emu::shim {

namespace detail {
constexpr std::size_t kSmallestStartUpBlock = std::size_t{256} << 10;
constexpr std::size_t kLargestStartUpBlock = std::size_t{1} << 30;  // a larger one may never be touched
inline int rank_in_start_up = -1;
}  // namespace detail

// Such a block must start at a page, so that its pages are like those of the other ranks' blocks.
inline bool may_be_start_up_block(std::size_t size) {
  return size >= detail::kSmallestStartUpBlock && size <= detail::kLargestStartUpBlock &&
         detail::rank_in_start_up >= 0;
}

// It also clears the block if that is asked, since calloc() cannot align one.
void note_start_up_block(void* block, std::size_t size, bool zeroed);
void forget_start_up_block(const void* block);

// Around the constructors of the running rank.
void begin_start_up();
void end_start_up();

}  // namespace emu::shim
