#include "libemu/engine/event_queue.h"

#include <algorithm>
#include <functional>

namespace emu {
namespace {

constexpr std::size_t kPlacesPerDepth = 2;
constexpr std::size_t kLookAhead = (kDeepestPrefetch + 1) * kPlacesPerDepth;
// With fewer events than this, everything is in the cache already.
constexpr std::size_t kFewestToPrefetch = 256;
constexpr std::size_t kLargestSortedBucket = 16;
constexpr std::size_t kFewestInBuckets = 4;
constexpr std::size_t kMostWithoutFloor = 12;

// Out of line, so that the short paths beside it need not save registers.
template <typename Entries>
[[gnu::noinline]] void pop_latecomer(Entries& heap) {
  std::pop_heap(heap.begin(), heap.end(), std::greater());
}

}  // namespace

void EventQueue::schedule(Event& event, Seconds time, Prefetcher prefetcher) {
  EMU_ASSERT(time >= now());
  cancel(event);
  event.ticket = ++last_ticket_;
  ++live_;
  // Adding zero turns -0.0 into 0.0.
  const auto bits = std::bit_cast<std::uint64_t>(time + 0.0);
  if (bits > floor_) return file({bits, event.ticket, &event, prefetcher});
  // Copying an entry that was just written member by member would stall the processor.
  const bool joins_line = bits == floor_ && latecomers_.empty();
  (joins_line ? line_ : latecomers_).emplace_back(bits, event.ticket, &event, prefetcher);
  if (latecomers_.size() <= 1) return;
  std::push_heap(latecomers_.begin(), latecomers_.end(), std::greater());
  if (floor_ == kNoFloor && latecomers_.size() > kMostWithoutFloor) restore_floor();
}

[[gnu::always_inline]] inline void EventQueue::file(const Entry& entry) {
  const unsigned level = (std::bit_width(entry.time ^ floor_) - 1U) / kDigitBits;
  const unsigned digit = (entry.time >> (level * kDigitBits)) % kDigitValues;
  Bucket& bucket = buckets_[level][digit];
  if (bucket.entries.capacity() == 0 && !spare_storage_.empty()) {
    bucket.entries.swap(spare_storage_.back());
    spare_storage_.pop_back();
  }
  bucket.entries.emplace_back(entry.time, entry.ticket, entry.event, entry.prefetcher);
  bucket.earliest = std::min(bucket.earliest, entry.time);
  used_digits_[level] |= std::uint64_t{1} << digit;
  used_levels_ |= 1U << level;
}

[[gnu::noinline]] void EventQueue::restore_floor() {
  floor_ = line_length() > 0 ? line_.back().time : now_;
  // A sorted list is a heap too.
  std::sort(latecomers_.begin(), latecomers_.end());
  const auto later = std::ranges::upper_bound(latecomers_, floor_, {}, &Entry::time);
  for (auto entry = later; entry != latecomers_.end(); ++entry) file(*entry);
  latecomers_.erase(later, latecomers_.end());
}

Event* EventQueue::pop_due() {
  for (;; --stale_) {
    Entry entry;
    // A latecomer was scheduled after all in the line that have its time.
    if (line_length() > 0 && line_[line_head_].time == now_) {
      entry = line_[line_head_++];
      if (live_ >= kFewestToPrefetch) prefetch_line();
    } else if (!latecomers_.empty() && latecomers_.front().time == now_) {
      entry.event = latecomers_.front().event;
      entry.ticket = latecomers_.front().ticket;
      if (latecomers_.size() > 1) pop_latecomer(latecomers_);
      latecomers_.pop_back();
    } else {
      return nullptr;
    }
    if (!entry.is_live()) continue;
    entry.event->ticket = 0;
    --live_;
    return entry.event;
  }
}

[[gnu::noinline]] void EventQueue::prefetch_line() {
  while (line_length() <= kLookAhead && used_levels_ != 0) extend_line();
  if (line_length() <= kLookAhead) return;
  const Entry* next = &line_[line_head_];
  prefetch<2>(next[kLookAhead].event);
  for (int depth = 1; depth <= kDeepestPrefetch; ++depth) {
    const Entry& entry = next[kLookAhead - depth * kPlacesPerDepth];
    if (entry.prefetcher && entry.is_live()) entry.prefetcher(*entry.event, depth);
  }
}

Seconds EventQueue::earliest() const {
  std::uint64_t time = std::bit_cast<std::uint64_t>(kInfinity);
  if (line_length() > 0) {
    time = line_[line_head_].time;
  } else if (used_levels_ != 0) {
    const int level = std::countr_zero(used_levels_);
    time = buckets_[level][std::countr_zero(used_digits_[level])].earliest;
  }
  return std::bit_cast<Seconds>(latecomers_.empty() ? time : std::min(time, latecomers_.front().time));
}

void EventQueue::advance() {
  if (line_length() == 0) {
    line_.clear();
    line_head_ = 0;
  }
  if (line_length() == 0 && latecomers_.empty()) {
    extend_line();
    if (used_levels_ == 0 && live_ < kFewestInBuckets) floor_ = kNoFloor;
  }
  now_ = std::bit_cast<std::uint64_t>(earliest());
}

// Raises the floor within the earliest bucket, which leaves all the others filed where they belong.
void EventQueue::extend_line() {
  if (line_head_ >= 4 * line_length()) {
    line_.erase(line_.begin(), line_.begin() + static_cast<std::ptrdiff_t>(line_head_));
    line_head_ = 0;
  }
  const int level = std::countr_zero(used_levels_);
  const int digit = std::countr_zero(used_digits_[level]);
  Bucket& bucket = buckets_[level][digit];
  std::vector<Entry> entries = std::move(bucket.entries);
  floor_ = bucket.earliest;
  mark_empty(level, digit);

  if (entries.size() <= kLargestSortedBucket) {
    std::sort(entries.begin(), entries.end());
    line_.insert(line_.end(), entries.begin(), entries.end());
    floor_ = entries.back().time;
  } else {
    // Buckets are filled and emptied in order, so simultaneous events are still first in, first out.
    for (const Entry& entry : entries) entry.time == floor_ ? line_.push_back(entry) : file(entry);
  }
  entries.clear();
  spare_storage_.push_back(std::move(entries));
}

void EventQueue::mark_empty(unsigned level, unsigned digit) {
  buckets_[level][digit].earliest = UINT64_MAX;
  used_digits_[level] &= ~(std::uint64_t{1} << digit);
  if (used_digits_[level] == 0) used_levels_ &= ~(1U << level);
}

void EventQueue::drop_stale_entries() {
  const auto is_stale = [](const Entry& entry) { return !entry.is_live(); };
  line_.erase(line_.begin(), line_.begin() + static_cast<std::ptrdiff_t>(line_head_));
  line_head_ = 0;
  std::erase_if(line_, is_stale);
  std::erase_if(latecomers_, is_stale);
  std::make_heap(latecomers_.begin(), latecomers_.end(), std::greater());
  for (unsigned level = 0; level < kLevels; ++level) {
    for (std::uint64_t digits = used_digits_[level]; digits != 0; digits &= digits - 1) {
      const int digit = std::countr_zero(digits);
      Bucket& bucket = buckets_[level][digit];
      std::erase_if(bucket.entries, is_stale);
      if (bucket.entries.empty())
        mark_empty(level, digit);
      else
        bucket.earliest = std::min_element(bucket.entries.begin(), bucket.entries.end())->time;
    }
  }
  stale_ = 0;
}

}  // namespace emu
