// What the ranks of one host share. docs/reference/platforms.md describes its keys.
#pragma once

#include "libemu/base/quantities.h"

namespace emu {

struct NoiseSpec {
  double deviation = 0;  // of a burst's time, as a fraction of it
  Seconds interruption = 0;
  Seconds interval = kInfinity;  // between two interruptions of a core, on average
};

struct NodeSpec {
  int cores = 0;         // 0 for as many as its ranks and threads need
  int kernel_cores = 1;  // that a modelled kernel uses
  bool kernels_are_contended = false;
  double boost = 1;  // the speed of a core that works alone, over that when all do

  int memory_domains = 1;
  BytesPerSecond memory_bandwidth = kInfinity;  // of all the domains together
  BytesPerSecond core_bandwidth = kInfinity;
  Bytes cache = 0;  // of all levels and cores together

  // Of the MPI library's own work within the caches. These are round figures.
  BytesPerSecond copy_bandwidth = 10e9;
  BytesPerSecond reduce_bandwidth = 5e9;
  BytesPerSecond shared_buffer_bandwidth = kInfinity;  // of each rank that reads a result from one

  NoiseSpec noise;

  bool limits_memory() const { return memory_bandwidth < kInfinity || core_bandwidth < kInfinity; }
};

}  // namespace emu
