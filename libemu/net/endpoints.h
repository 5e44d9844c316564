// What limits a message at its two ends, whatever the links allow: the cores that copy it, and the cards.
#pragma once

#include <algorithm>
#include <vector>

#include "libemu/base/quantities.h"

namespace emu {

// Does one thing at a time. It is told of each when that would have ended on its own, so that the usual
// case, in which nothing else is under way, needs no further event.
class Server {
 public:
  // When it really ends: later by what was done for others since it began.
  Seconds serve(Seconds began, Seconds length) {
    const Seconds end = began + length + std::max(0.0, until_ - std::max(from_, began));
    from_ = began > until_ ? began : std::min(from_, began);
    return until_ = end;
  }

 private:
  // The last time that it was busy without a break.
  Seconds from_ = 0;
  Seconds until_ = 0;
};

// A rank's.
struct CoreEnd {
  Server sending;
  Server receiving;

  // Messages that fill an array piece by piece miss the caches as one message of that size would.
  Bytes footprint_with(const void* destination, Bytes size) {
    const auto start = reinterpret_cast<std::uintptr_t>(destination);
    filled_ = size + (destination && start == filled_to_ ? filled_ : 0);
    filled_to_ = start + size;
    return filled_;
  }

 private:
  std::uintptr_t filled_to_ = 0;
  Bytes filled_ = 0;
};

// A host's.
struct CardEnd {
  Server out;
  Server in;
};

// Records that are made when first used, since most platforms need none.
template <typename End>
class Ends {
 public:
  End& operator[](int number) {
    if (static_cast<std::size_t>(number) >= ends_.size()) [[unlikely]]
      ends_.resize(std::max<std::size_t>(number + 1, 2 * ends_.size()));
    return ends_[number];
  }

 private:
  std::vector<End> ends_;
};

}  // namespace emu
