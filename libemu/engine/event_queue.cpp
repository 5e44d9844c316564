#include "libemu/engine/event_queue.h"

#include <algorithm>

namespace emu {

Seconds EventQueue::earliest() const {
  if (has_due()) return now();
  if (used_levels_ == 0) return kInfinity;
  const int level = std::countr_zero(used_levels_);
  return std::bit_cast<Seconds>(buckets_[level][std::countr_zero(used_digits_[level])].earliest);
}

void EventQueue::advance() {
  EMU_ASSERT(!has_due() && used_levels_ != 0);
  due_.clear();
  next_due_ = 0;

  const int level = std::countr_zero(used_levels_);
  const int digit = std::countr_zero(used_digits_[level]);
  Bucket& bucket = buckets_[level][digit];
  now_ = bucket.earliest;
  std::vector<Entry> entries = std::move(bucket.entries);
  mark_empty(level, digit);
  // A small bucket is about to fire whole, so its records can start loading now.
  if (entries.size() <= 16)
    for (const Entry& entry : entries) __builtin_prefetch(entry.event);
  for (const Entry& entry : entries) file(entry);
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
  due_.erase(due_.begin(), due_.begin() + static_cast<std::ptrdiff_t>(next_due_));
  next_due_ = 0;
  std::erase_if(due_, is_stale);
  for (unsigned level = 0; level < kLevels; ++level) {
    for (std::uint64_t digits = used_digits_[level]; digits != 0; digits &= digits - 1) {
      const int digit = std::countr_zero(digits);
      Bucket& bucket = buckets_[level][digit];
      std::erase_if(bucket.entries, is_stale);
      if (bucket.entries.empty())
        mark_empty(level, digit);
      else
        bucket.earliest = std::ranges::min(bucket.entries, {}, &Entry::time).time;
    }
  }
  stale_ = 0;
}

}  // namespace emu
