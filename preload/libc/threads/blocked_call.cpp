#include "preload/libc/threads/blocked_call.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <ctime>

#include "preload/libc/threads/interruption.h"
#include "preload/libc/waits/meetings.h"

namespace emu::shim {
namespace {

Seconds seconds_in(const timespec& time) {
  return static_cast<Seconds>(time.tv_sec) + 1e-9 * static_cast<Seconds>(time.tv_nsec);
}

bool is_any_pending(unsigned long signals) {
  unsigned long pending = 0;
  system_call(SYS_rt_sigpending, reinterpret_cast<long>(&pending), sizeof pending);
  return (pending & signals) != 0;
}

}  // namespace

greg_t& BlockedCall::argument(int number) const {
  constexpr std::array kRegisters = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8};
  return context_->gregs[kRegisters[number]];
}

void BlockedCall::watch_descriptor(greg_t descriptor, short events) {
  watch.descriptors.push_back({static_cast<int>(descriptor), events, 0});
}

std::optional<BlockedCall> BlockedCall::in(mcontext_t& context) {
  BlockedCall call(context);
  switch (call_to_restart(context)) {
    case SYS_futex: {
      const FutexWait wait = futex_wait_of(context);
      if (!wait.address) return std::nullopt;
      call.watch = Watch::of_word(wait.address, wait.value);
      break;
    }
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_epoll_wait:
    case SYS_epoll_pwait: call.watch_descriptor(call.argument(0), POLLIN); break;
    case SYS_connect:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
      // Every rank writes to these, and holds locks of ours meanwhile.
      if (call.argument(0) <= STDERR_FILENO) return std::nullopt;
      call.watch_descriptor(call.argument(0), POLLOUT);
      break;
    case SYS_poll:
    case SYS_ppoll: {
      const auto* first = std::bit_cast<const pollfd*>(call.argument(0));
      call.watch.descriptors.assign(first, first + call.argument(1));
      break;
    }
    case SYS_select:
    case SYS_pselect6:
      call.watch =
          Watch::of_sets(static_cast<int>(call.argument(0)), {std::bit_cast<const void*>(call.argument(1)),
                                                              std::bit_cast<const void*>(call.argument(2)),
                                                              std::bit_cast<const void*>(call.argument(3))});
      break;
    case SYS_rt_sigtimedwait:
      // The next tick may come before the call has been repeated.
      if (is_any_pending(*std::bit_cast<const unsigned long*>(call.argument(0)))) return std::nullopt;
      [[fallthrough]];
    case SYS_pause:
    case SYS_rt_sigsuspend: call.watch.awaits_signal = true; break;
    default: return std::nullopt;
  }
  return call;
}

std::optional<Seconds> BlockedCall::time_left() const {
  const auto in_milliseconds = [&](int place) {
    const auto count = static_cast<int>(argument(place));
    return count < 0 ? std::nullopt : std::optional(1e-3 * count);
  };
  const auto in_timespec = [&](int place) {
    const auto* time = std::bit_cast<const timespec*>(argument(place));
    return time ? std::optional(seconds_in(*time)) : std::nullopt;
  };
  switch (number()) {
    case SYS_poll: return in_milliseconds(2);
    case SYS_epoll_wait:
    case SYS_epoll_pwait: return in_milliseconds(3);
    case SYS_ppoll: return in_timespec(2);
    case SYS_pselect6: return in_timespec(4);
    case SYS_select: {
      const auto* time = std::bit_cast<const timeval*>(argument(4));
      return time ? std::optional(seconds_in({time->tv_sec, time->tv_usec * 1000})) : std::nullopt;
    }
    case SYS_futex: {
      const std::optional<Seconds> time = in_timespec(3);
      if (!time || (argument(1) & FUTEX_CMD_MASK) == FUTEX_WAIT) return time;
      timespec now{};
      system_call(SYS_clock_gettime, argument(1) & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                  reinterpret_cast<long>(&now));
      return *time - seconds_in(now);
    }
    default: return std::nullopt;
  }
}

// The kernel clears a word that holds the thread's ID, and wakes its waiters as if they were in any process.
int BlockedCall::joined_thread() const {
  return number() == SYS_futex && !(argument(1) & FUTEX_PRIVATE_FLAG) ? static_cast<int>(argument(2)) : 0;
}

const mpi::Call& BlockedCall::name() const {
  switch (number()) {
    case SYS_futex: return EMU_WAIT_CALL("a wait on a futex");
    case SYS_read:
    case SYS_readv: return EMU_WAIT_CALL("read");
    case SYS_write:
    case SYS_writev: return EMU_WAIT_CALL("write");
    case SYS_connect: return EMU_WAIT_CALL("connect");
    default:
      return watch.awaits_signal ? EMU_WAIT_CALL("a wait for a signal")
                                 : EMU_WAIT_CALL("a wait for a descriptor");
  }
}

void BlockedCall::return_with(long result) const { complete_system_call(*context_, result); }

void BlockedCall::go_on() const {
  if (number() == SYS_futex) complete_system_call(*context_, 0);
  if (number() == SYS_pause || number() == SYS_rt_sigsuspend) complete_system_call(*context_, -EINTR);
}

// A wait for descriptors has results to fill in, so it is made again with no time to wait.
void BlockedCall::time_out() const {
  static timespec no_time{};
  switch (number()) {
    case SYS_futex: return complete_system_call(*context_, -ETIMEDOUT);
    case SYS_poll: argument(2) = 0; break;
    case SYS_ppoll: argument(2) = reinterpret_cast<greg_t>(&no_time); break;
    case SYS_select:
    case SYS_pselect6: argument(4) = reinterpret_cast<greg_t>(&no_time); break;
    default: argument(3) = 0;
  }
}

}  // namespace emu::shim
