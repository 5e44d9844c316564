#include "libemu/memory/folding.h"

#include <algorithm>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/base/pages.h"
#include "libemu/memory/backing.h"

namespace emu {
namespace {

constexpr std::size_t kPartialBytes = std::size_t{1} << 46;
constexpr std::size_t kPartialBytesUnderLimit = std::size_t{1} << 42;

template <typename Ranges>
auto starting_at(Ranges& ranges, std::size_t offset) {
  const auto range = std::ranges::lower_bound(ranges, offset, {}, &ByteRange::begin);
  EMU_ASSERT(range != ranges.end() && range->begin == offset);
  return range;
}

}  // namespace

Folding::Folding(int ranks) : ranks_(ranks), backing_(std::make_unique<Backing>()) {}
Folding::~Folding() = default;

void Folding::set_ranks(int ranks) {
  ranks_ = ranks;
  if (reserved_ != 0) records_.resize(ranks);
}

void Folding::reserve_addresses() {
  const ByteRange addresses =
      backing_->reserve(kArenaBytes + kPartialBytes, kArenaBytes + kPartialBytesUnderLimit);
  base_ = addresses.begin;
  reserved_ = addresses.end - addresses.begin;
  records_.resize(ranks_);
}

void* Folding::allocate_shared(int rank, std::size_t size, std::size_t alignment) {
  if (reserved_ == 0) reserve_addresses();
  alignment = std::max(alignment, kAlignment);
  size = std::max<std::size_t>(size, 1);
  const auto aligned = [&](std::size_t offset) { return round_up(base_ + offset, alignment) - base_; };

  std::vector<ByteRange>& live = records_[rank].shared;
  std::size_t begin = aligned(0);
  auto next = live.begin();
  for (; next != live.end() && (begin > next->begin || size > next->begin - begin); ++next)
    begin = aligned(next->end);
  if (begin > kArenaBytes || size > kArenaBytes - begin)
    throw ResourceError(
        format("rank {} cannot fold {} more bytes: one rank's folded memory is limited to {} bytes.\n"
               "Spread the problem over more ranks.",
               rank, size, kArenaBytes));
  backing_->extend_arena(begin + size);
  live.insert(next, {begin, begin + size});
  return at(begin);
}

// Small slots are kept together: between large ones, each would need page tables of its own.
ByteRange Folding::take_addresses(int rank, std::size_t size) {
  constexpr std::size_t kLargestSmallSlot = std::size_t{1} << 20;
  const auto extend = [&](std::size_t bytes) {
    if (bytes > reserved_ - partial_end_)
      throw ResourceError(
          format("rank {} cannot have another partially shared buffer: all ranks together have used the {} "
                 "bytes of addresses set aside for them.\nUse a smaller problem, or fewer such buffers.",
                 rank, reserved_ - kArenaBytes));
    backing_->make_usable({partial_end_, partial_end_ + bytes});
    partial_end_ += bytes;
    return ByteRange{partial_end_ - bytes, partial_end_};
  };
  if (size > kLargestSmallSlot) return extend(size);
  if (size > small_slots_.end - small_slots_.begin) small_slots_ = extend(Backing::kBlockBytes);
  small_slots_.begin += size;
  return {small_slots_.begin - size, small_slots_.begin};
}

// A slot is anchored in its middle, where the first window goes.
Folding::Slot& Folding::slot_for(int rank, std::size_t before_anchor, std::size_t after_anchor) {
  const std::size_t needed = std::max(before_anchor, after_anchor) + kAlignment;
  const auto half_size = [](const Slot& slot) { return (slot.reserved.end - slot.reserved.begin) / 2; };
  std::vector<Slot>& slots = records_[rank].slots;
  Slot* best = nullptr;
  for (Slot& slot : slots)
    if (slot.buffer.end == 0 && half_size(slot) >= needed && (!best || half_size(slot) < half_size(*best)))
      best = &slot;
  if (best) return *best;

  // Room for the window to lie anywhere in a somewhat larger buffer, so that the slot is seldom outgrown.
  const std::size_t size = before_anchor + after_anchor;
  const ByteRange reserved = take_addresses(rank, 2 * round_up(size + size / 4 + kAlignment, kPageBytes));
  const auto later =
      std::ranges::upper_bound(slots, reserved.begin, {}, [](const Slot& s) { return s.reserved.begin; });
  return *slots.insert(later, {.reserved = reserved});
}

void* Folding::allocate_partial(int rank, std::size_t size, std::span<const ByteRange> windows,
                                std::size_t alignment) {
  if (reserved_ == 0) reserve_addresses();
  std::size_t previous_end = 0;
  for (const ByteRange& window : windows) {
    EMU_ASSERT(previous_end <= window.begin && window.begin <= window.end && window.end <= size);
    previous_end = window.end;
  }
  size = std::max<std::size_t>(size, 1);
  const ByteRange first = windows.empty() ? ByteRange{} : windows.front();
  alignment = std::max(alignment, kAlignment);
  const std::size_t before_anchor = round_down(first.begin, alignment);
  const std::size_t slack = alignment > kPageBytes ? alignment : 0;  // anchors are aligned to a page

  Slot& slot = slot_for(rank, before_anchor, size - before_anchor + slack);
  const std::size_t anchor = (slot.reserved.begin + slot.reserved.end) / 2;
  const std::size_t begin = ((base_ + anchor + alignment - 1) & -alignment) - base_ - before_anchor;
  slot.buffer = {begin, begin + size};
  slot.first_window = {begin + first.begin, begin + first.end};
  slot.later_windows.clear();
  for (const ByteRange& window : windows.subspan(windows.empty() ? 0 : 1))
    slot.later_windows.push_back({begin + window.begin, begin + window.end});
  // Covers outlive their buffer, since the next one is often alike.
  for (const ByteRange& window : windows) backing_->uncover({begin + window.begin, begin + window.end});
  return at(begin);
}

[[gnu::always_inline]] inline const Folding::Slot* Folding::find_slot(int rank, std::size_t offset) const {
  const RankRecords& records = records_[rank];
  const std::vector<Slot>& slots = records.slots;
  const auto holds = [&](std::size_t index) {
    return index < slots.size() && slots[index].buffer.begin <= offset && offset < slots[index].buffer.end;
  };
  if (holds(records.last_found)) return &slots[records.last_found];
  const auto slot = std::ranges::upper_bound(slots, offset, {}, [](const Slot& s) { return s.reserved.end; });
  records.last_found = slot - slots.begin();
  return holds(records.last_found) ? &*slot : nullptr;
}

bool Folding::fold_pages(int rank, const void* allocation) {
  std::size_t offset = offset_of(allocation);
  const std::size_t end = offset + size_of(rank, allocation);
  while (offset >= kArenaBytes && offset < end) {
    const Stretch stretch = classify_partial(rank, offset, end - offset);
    if (stretch.folded && !backing_->cover({offset, offset + stretch.size})) return false;
    offset += stretch.size;
  }
  return true;
}

void Folding::release(int rank, const void* allocation) {
  const std::size_t offset = offset_of(allocation);
  if (offset < kArenaBytes) {
    std::vector<ByteRange>& live = records_[rank].shared;
    live.erase(starting_at(live, offset));
    return;
  }
  auto* slot = const_cast<Slot*>(find_slot(rank, offset));
  EMU_ASSERT(slot && slot->buffer.begin == offset);
  slot->buffer = {};
}

std::size_t Folding::size_of(int rank, const void* allocation) const {
  const std::size_t offset = offset_of(allocation);
  if (offset < kArenaBytes) return starting_at(records_[rank].shared, offset)->end - offset;
  const Slot* slot = find_slot(rank, offset);
  EMU_ASSERT(slot && slot->buffer.begin == offset);
  return slot->buffer.end - offset;
}

Folding::Stretch Folding::classify_partial(int rank, std::size_t offset, std::size_t size) const {
  const Slot* slot = find_slot(rank, offset);
  if (!slot) return {size, true};
  const ByteRange* window = &slot->first_window;
  if (offset >= window->end) {
    const auto later = std::ranges::upper_bound(slot->later_windows, offset, {}, &ByteRange::end);
    // A datatype's span may run on into another allocation, so say nothing of what lies beyond this one.
    if (later == slot->later_windows.end()) return {std::min(size, slot->buffer.end - offset), true};
    window = &*later;
  }
  if (offset < window->begin) return {std::min(size, window->begin - offset), true};
  return {std::min(size, window->end - offset), false};
}

}  // namespace emu
