// The signals of our timers, which must not show in the program's system calls.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdint>

#include "preload/core/interposing.h"
#include "preload/core/sides.h"

namespace emu::shim {

namespace detail {
inline std::uint64_t timer_signals = 0;
}

inline void note_timer_signal(int signal) { detail::timer_signals |= std::uint64_t{1} << (signal - 1); }

// Holds them back during a transfer that one could cut short, as it may on a pipe or a device.
class WholeTransfer {
 public:
  explicit WholeTransfer(std::size_t size = SIZE_MAX)
      : holds_(detail::timer_signals != 0 && size > PIPE_BUF && in_application()) {
    if (holds_) change_mask(SIG_BLOCK);
  }
  ~WholeTransfer() {
    if (holds_) change_mask(SIG_UNBLOCK);
  }
  WholeTransfer(const WholeTransfer&) = delete;
  WholeTransfer& operator=(const WholeTransfer&) = delete;

 private:
  static void change_mask(int how) {
    EMU_REAL(syscall)(SYS_rt_sigprocmask, how, &detail::timer_signals, nullptr, sizeof detail::timer_signals);
  }

  bool holds_;
};

}  // namespace emu::shim
