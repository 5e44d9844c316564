// The packets' own events, which are many times more than the engine's.
//
// Nearly all come a cable's latency or a packet's time after the present. Those of one delay are in order
// already, so a few plain queues take them, and a heap only what fits none.
#pragma once

#include <algorithm>
#include <array>
#include <queue>
#include <utility>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu::packets {

template <typename What>
class Calendar {
 public:
  struct Entry {
    Seconds time = kInfinity;
    What what;

    bool operator>(const Entry& other) const { return time > other.time; }
  };

  void add(Seconds time, What what) {
    for (Line& line : lines_)
      if (line.latest <= time) return line.push({time, what});
    heap_.push({time, what});
  }

  Seconds earliest() const {
    Seconds time = heap_.empty() ? kInfinity : heap_.top().time;
    for (const Line& line : lines_) time = std::min(time, line.earliest);
    return time;
  }

  // `time` is earliest(). Those that follow get prefetch(depth) as they near, with depths from 0 on.
  What take(Seconds time) {
    for (Line& line : lines_)
      if (line.earliest == time) return line.pop();
    const What what = heap_.top().what;
    heap_.pop();
    return what;
  }

 private:
  struct Line {
    Seconds earliest = kInfinity;
    Seconds latest = 0;
    std::size_t first = 0, end = 0, mask = 0;
    std::vector<Entry> ring = std::vector<Entry>(1);

    void push(const Entry& entry) {
      if (end - first > mask) [[unlikely]]
        grow();
      ring[end++ & mask] = entry;
      earliest = std::min(earliest, latest = entry.time);
    }

    What pop() {
      constexpr int kDepths = 4, kStride = 3;
      if (end - first > kDepths * kStride) [&]<int... kDepth>(std::integer_sequence<int, kDepth...>) {
          (ring[(first + (kDepths - kDepth) * kStride) & mask].what.prefetch(kDepth), ...);
        }
      (std::make_integer_sequence<int, kDepths>());
      const What what = ring[first++ & mask].what;
      earliest = first == end ? kInfinity : ring[first & mask].time;
      return what;
    }

    // With the ring repeated, each entry is where the longer mask looks for it.
    [[gnu::noinline]] void grow() {
      ring.resize(2 * ring.size());
      std::copy_n(ring.begin(), mask + 1, ring.begin() + static_cast<std::ptrdiff_t>(mask + 1));
      mask = ring.size() - 1;
    }
  };

  std::array<Line, 4> lines_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> heap_;
};

}  // namespace emu::packets
