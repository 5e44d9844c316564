// The pending events, ordered by time and then by the order in which they were scheduled.
//
// Simulated time never goes back, which allows a radix heap. An event is filed under the highest digit in
// which its time differs from a floor, and moves only when its bucket is the next one; so memory is read
// sequentially where a binary heap would miss the cache at each level.
//
// With thousands of ranks, whatever an event touches has left the cache, and waiting for memory is most of
// the simulator's time. So the next few events are kept sorted in a line, and each is asked to prefetch its
// records as it moves up. An event scheduled among those in the line goes to a small binary heap instead:
// it follows closely on the one that caused it, and its records are still warm. While there are only a
// few events, they all go there.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/base/prefetch.h"
#include "libemu/base/quantities.h"

namespace emu {

// Embed it in, or derive from it, the record that it concerns. Cancelling leaves a stale entry in the
// queue, so an event that was ever cancelled or moved must stay readable (keep it in a Pool).
struct Event {
  void (*fire)(Event&) = nullptr;
  std::uint64_t ticket = 0;  // of its live entry in the queue; 0 when it has none

  bool pending() const { return ticket != 0; }
};

// Called with depths 1 to kDeepestPrefetch as the event nears. It prefetches what lies that many pointers
// away from the event, and may expect anything closer to be in the cache. It must change nothing.
using Prefetcher = void (*)(const Event&, int depth);
inline constexpr int kDeepestPrefetch = 5;

class EventQueue {
 public:
  Seconds now() const { return std::bit_cast<Seconds>(now_); }
  bool empty() const { return live_ == 0; }
  std::size_t size() const { return live_; }

  // Schedules the event, or moves it if it is pending.
  void schedule(Event& event, Seconds time, Prefetcher prefetcher = nullptr);

  void cancel(Event& event) {
    if (!event.pending()) return;
    event.ticket = 0;
    --live_;
    if (++stale_ > 2 * live_ + kStaleAllowance) [[unlikely]]
      drop_stale_entries();
  }

  // The next event of the present instant, or null.
  Event* pop_due();

  // No event comes earlier than this. It is the time of the next one, unless that was cancelled.
  Seconds earliest() const;

  // Moves the present to earliest(). The queue must not be empty.
  void advance();

 private:
  struct Entry {
    std::uint64_t time;
    std::uint64_t ticket;
    Event* event;
    Prefetcher prefetcher;

    Entry() = default;
    Entry(std::uint64_t time, std::uint64_t ticket, Event* event, Prefetcher prefetcher)
        : time(time), ticket(ticket), event(event), prefetcher(prefetcher) {}

    bool is_live() const { return event->ticket == ticket; }
    bool operator<(const Entry& other) const {
      return time != other.time ? time < other.time : ticket < other.ticket;
    }
    bool operator>(const Entry& other) const { return other < *this; }
  };

  struct Bucket {
    std::vector<Entry> entries;
    std::uint64_t earliest = UINT64_MAX;
  };

  static constexpr int kDigitBits = 6;
  static constexpr int kDigitValues = 1 << kDigitBits;
  static constexpr int kLevels = (64 + kDigitBits - 1) / kDigitBits;
  static constexpr std::uint64_t kNoFloor = UINT64_MAX;
  static constexpr std::size_t kStaleAllowance = 4096;

  std::size_t line_length() const { return line_.size() - line_head_; }
  void file(const Entry& entry);
  void extend_line();
  void restore_floor();
  void prefetch_line();
  void mark_empty(unsigned level, unsigned digit);
  void drop_stale_entries();

  // Non-negative doubles sort as their bits do.
  std::uint64_t now_ = 0;
  std::uint64_t floor_ = 0;  // the buckets hold what is later than this; the line and the heap hold the rest
  std::uint64_t last_ticket_ = 0;
  std::size_t live_ = 0;
  std::size_t stale_ = 0;
  std::vector<Entry> line_;
  std::size_t line_head_ = 0;
  std::vector<Entry> latecomers_;
  unsigned used_levels_ = 0;
  std::array<std::uint64_t, kLevels> used_digits_{};
  // Emptied buckets give up their storage, or each of them would come to keep room for every event.
  std::vector<std::vector<Entry>> spare_storage_;
  std::array<std::array<Bucket, kDigitValues>, kLevels> buckets_;
};

}  // namespace emu
