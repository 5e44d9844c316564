// A random few of the running rank's cache lines, and whether it has touched them.
//
// A line is flushed from the host's caches. If it later loads quickly, or its contents have changed, the
// program has used it meanwhile. That needs no counters and no privileges, and unlike a protected page it
// cannot make one of the program's system calls fail.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "libemu/base/random.h"
#include "preload/core/owned_memory.h"

namespace emu::shim {

// A signal handler may call all but the first of these.
class LineSample {
 public:
  // Learns how long loads take on this host. False if those from memory cannot be told from the others.
  static bool calibrate();

  // For the handler of faults: it does not return if the fault is of a line that is gone.
  static void recover_if_probing();

  // The pages of `folded` are known to be distinct. False, with nothing drawn, if all that the rank has in
  // use would fit that cache.
  bool draw(std::span<const std::span<const AddressRange>> plain, std::span<const AddressRange> folded,
            double cache, Random& random);

  // Starts afresh on the lines not yet touched.
  void flush();

  struct Touched {
    int lines = 0;
    double only_read = 0;  // bytes that they stand for
    double modified = 0;
  };

  // Since the flush. They are watched no longer.
  Touched take_touched();

 private:
  struct Line {
    const volatile std::uint64_t* words;
    std::uint64_t checksum;
    bool is_folded;
  };

  template <typename Visit>
  void keep_those(Visit keeps);

  std::array<Line, 256> lines_{};
  std::size_t count_ = 0;
  double bytes_each_ = 0;
};

}  // namespace emu::shim
