// The pending events, ordered by time and then by the order in which they were scheduled.
//
// Simulated time never goes back, which allows a radix heap. An event is filed under the highest digit in
// which its time differs from the present, and moves to a lower digit only when its bucket is the next one
// due. Buckets are appended to and emptied in order, so simultaneous events stay first in, first out at no
// cost, and memory is read sequentially where a binary heap would miss the cache at each level.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/base/quantities.h"

namespace emu {

// Embed it in, or derive from it, the record that it concerns. Cancelling leaves a stale entry in the
// queue, so an event that was ever cancelled or moved must stay readable (keep it in a Pool).
struct Event {
  void (*fire)(Event&) = nullptr;
  std::uint64_t ticket = 0;  // of its live entry in the queue; 0 when it has none

  bool pending() const { return ticket != 0; }
};

class EventQueue {
 public:
  Seconds now() const { return std::bit_cast<Seconds>(now_); }
  bool empty() const { return live_ == 0; }
  std::size_t size() const { return live_; }

  // Schedules the event, or moves it if it is pending.
  void schedule(Event& event, Seconds time) {
    EMU_ASSERT(time >= now());
    cancel(event);
    event.ticket = ++last_ticket_;
    ++live_;
    // Adding zero turns -0.0 into 0.0; other non-negative doubles sort as their bits do.
    file({std::bit_cast<std::uint64_t>(time + 0.0), &event, event.ticket});
  }

  void cancel(Event& event) {
    if (!event.pending()) return;
    event.ticket = 0;
    --live_;
    if (++stale_ > 2 * live_ + kStaleAllowance) [[unlikely]]
      drop_stale_entries();
  }

  // The next event of the present instant, or null.
  Event* pop_due() {
    while (next_due_ < due_.size()) {
      const Entry entry = due_[next_due_++];
      if (next_due_ + kPrefetchDistance < due_.size()) {
        const auto* ahead = reinterpret_cast<const char*>(due_[next_due_ + kPrefetchDistance].event);
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 64);
      }
      if (entry.is_live()) {
        entry.event->ticket = 0;
        --live_;
        return entry.event;
      }
      --stale_;
    }
    return nullptr;
  }

  bool has_due() const { return next_due_ < due_.size(); }

  // No event comes earlier than this. It is the time of the next one, unless that was cancelled.
  Seconds earliest() const;

  // Moves the present to earliest(). The present instant must be finished and the queue not empty.
  void advance();

 private:
  struct Entry {
    std::uint64_t time;
    Event* event;
    std::uint64_t ticket;

    bool is_live() const { return event->ticket == ticket; }
  };

  struct Bucket {
    std::vector<Entry> entries;
    std::uint64_t earliest = UINT64_MAX;
  };

  static constexpr int kDigitBits = 6;
  static constexpr int kDigitValues = 1 << kDigitBits;
  static constexpr int kLevels = (64 + kDigitBits - 1) / kDigitBits;
  static constexpr std::size_t kStaleAllowance = 4096;
  static constexpr std::size_t kPrefetchDistance = 3;

  void file(const Entry& entry) {
    if (entry.time == now_) {
      due_.push_back(entry);
      return;
    }
    const unsigned level = (std::bit_width(entry.time ^ now_) - 1U) / kDigitBits;
    const unsigned digit = (entry.time >> (level * kDigitBits)) % kDigitValues;
    Bucket& bucket = buckets_[level][digit];
    if (bucket.entries.capacity() == 0) adopt_spare_storage(bucket);
    bucket.entries.push_back(entry);
    if (entry.time < bucket.earliest) bucket.earliest = entry.time;
    used_digits_[level] |= std::uint64_t{1} << digit;
    used_levels_ |= 1U << level;
  }

  void adopt_spare_storage(Bucket& bucket) {
    if (spare_storage_.empty()) return;
    bucket.entries.swap(spare_storage_.back());
    spare_storage_.pop_back();
  }

  void mark_empty(unsigned level, unsigned digit);
  void drop_stale_entries();

  std::uint64_t now_ = 0;
  std::uint64_t last_ticket_ = 0;
  std::size_t live_ = 0;
  std::size_t stale_ = 0;
  std::vector<Entry> due_;
  std::size_t next_due_ = 0;
  unsigned used_levels_ = 0;
  std::array<std::uint64_t, kLevels> used_digits_{};
  // Emptied buckets give up their storage, or each of them would come to keep room for every event.
  std::vector<std::vector<Entry>> spare_storage_;
  std::array<std::array<Bucket, kDigitValues>, kLevels> buckets_;
};

}  // namespace emu
