#pragma once

#include <sys/syscall.h>

#include <atomic>

#include "preload/core/system_call.h"

namespace emu::shim {

// For records that a rank's real threads use too, and that the interposed locks themselves consult.
class SpinLock {
 public:
  void lock() {
    while (is_held_.test_and_set(std::memory_order_acquire)) system_call(SYS_sched_yield);
  }
  void unlock() { is_held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag is_held_;
};

}  // namespace emu::shim
