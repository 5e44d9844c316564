// A thread must not be stopped while it holds a lock of a shared library, such as malloc's, which the next
// rank would wait for. It holds none in the rank's own code, or when libc has put it to sleep on the rank's
// behalf.
//
// Linux shows a sleeping thread in one of two ways. If the call is to be restarted, the instruction pointer
// is back on `syscall`, with the call's number in rax. Otherwise it is just after it, with -EINTR in rax, and
// the number can only be had from the `mov $number, %eax` that libc puts before.
#include "preload/libc/threads/interruption.h"

#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <ctime>

#include "preload/core/announced_call.h"
#include "preload/core/own_signals.h"
#include "preload/image/privatization/privatization.h"
#include "preload/libc/threads/callers.h"

namespace emu::shim {
namespace {

constexpr int kSyscallBytes = 2;
constexpr int kMoveBytes = 5;
constexpr std::uint8_t kMoveToEax = 0xb8;
constexpr long kUnknown = -1;

const std::uint8_t* next_instruction(const mcontext_t& context) {
  return reinterpret_cast<const std::uint8_t*>(context.gregs[REG_RIP]);
}

bool is_syscall(const std::uint8_t* code) { return code[0] == 0x0f && code[1] == 0x05; }

// `syscall` leaves the address after it in rcx, which tells it from bytes that only look like it.
bool has_just_returned(const mcontext_t& context) {
  return context.gregs[REG_RCX] == context.gregs[REG_RIP] && is_shared_code(next_instruction(context)) &&
         is_syscall(next_instruction(context) - kSyscallBytes);
}

// From glibc 2.41 on, the calls at which a thread may be cancelled share one function, whose seventh argument
// is the number. That lies above the return address of the call which leads to `inside`.
long number_on_stack(const std::uint8_t* inside, const greg_t* stack) {
  constexpr int kMostWords = 16, kLongestFunction = 512, kMostCalls = 1024, kCallBytes = 5;
  constexpr std::uint8_t kCall = 0xe8;
  for (int i = 0; i < kMostWords; ++i) {
    const auto* place = reinterpret_cast<const std::uint8_t*>(stack[i]);
    if (!is_shared_code(place) || !is_shared_code(place - kCallBytes) || place[-kCallBytes] != kCall)
      continue;
    std::int32_t distance = 0;
    std::memcpy(&distance, place - sizeof distance, sizeof distance);
    if (static_cast<std::size_t>(inside - (place + distance)) < kLongestFunction)
      return stack[i + 1] >= 0 && stack[i + 1] < kMostCalls ? stack[i + 1] : kUnknown;
  }
  return kUnknown;
}

long number_passed_to_shared_function(const mcontext_t& context) {
  constexpr std::uint8_t kReturn = 0xc3;
  static const bool has_one = strverscmp(gnu_get_libc_version(), "2.41") >= 0;
  if (!has_one || context.gregs[REG_RAX] != -EINTR) return kUnknown;
  // Any other code that makes its own calls, ours included, has something else on its stack.
  if (object_at(next_instruction(context)) != object_at(gnu_get_libc_version())) return kUnknown;
  const auto* stack = reinterpret_cast<const greg_t*>(context.gregs[REG_RSP]);
  // Among threads, it makes the call in a stub of its own.
  if (*next_instruction(context) != kReturn) return number_on_stack(next_instruction(context), stack);
  return number_on_stack(reinterpret_cast<const std::uint8_t*>(*stack), stack + 1);
}

long call_just_made(const mcontext_t& context) {
  if (!has_just_returned(context)) return kUnknown;
  const std::uint8_t* move = next_instruction(context) - kSyscallBytes - kMoveBytes;
  std::int32_t number = 0;
  std::memcpy(&number, move + 1, sizeof number);
  if (*move == kMoveToEax) return number;
  const long announced = AnnouncedCall::current();
  return announced != kUnknown ? announced : number_passed_to_shared_function(context);
}

bool is_in_an_object(const volatile int* address) {
  return object_at(original_address(const_cast<int*>(address))) != nullptr;
}

// How long it has waited is not known. Waiting in full each time, it might never see its timeout.
void shorten_timeout(greg_t& milliseconds) {
  if (static_cast<int>(milliseconds) > 0) milliseconds = static_cast<int>(milliseconds) / 2;
}

}  // namespace

long call_to_restart(const mcontext_t& context) {
  const bool rewound = context.gregs[REG_RCX] == context.gregs[REG_RIP] + kSyscallBytes;
  return rewound && is_syscall(next_instruction(context)) ? context.gregs[REG_RAX] : kUnknown;
}

FutexWait futex_wait_of(const mcontext_t& context) {
  const int operation = static_cast<int>(context.gregs[REG_RSI]) & FUTEX_CMD_MASK;
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) return {};
  return {reinterpret_cast<const int*>(context.gregs[REG_RDI]), static_cast<int>(context.gregs[REG_RDX])};
}

Interruption examine(const mcontext_t& context, bool insist) {
  const long call = call_to_restart(context);
  if (!is_shared_code(next_instruction(context))) {
    const bool waits = call == SYS_futex && static_cast<int>(context.gregs[REG_RSI]) == FUTEX_WAIT_PRIVATE &&
                       context.gregs[REG_R10] == 0;
    if (!waits || is_in_an_object(futex_wait_of(context).address)) return {true, {}};
    return {true, futex_wait_of(context), true};
  }
  switch (call) {
    case SYS_futex: {
      const FutexWait wait = futex_wait_of(context);
      return {(wait.address || insist) && !wait.is_over(), wait};
    }
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
    case SYS_wait4:
    case SYS_waitid: return {true, {}};
    case kUnknown:
      return {has_just_returned(context) &&
                  (context.gregs[REG_RAX] == -EINTR || call_just_made(context) == SYS_sched_yield),
              {}};
    default: return {insist, {}};
  }
}

void hide_interruption(mcontext_t& context) {
  ++own_signals;
  greg_t* registers = context.gregs;
  if (registers[REG_RAX] != -EINTR) return;
  const long call = call_just_made(context);
  switch (call) {
    case SYS_poll: shorten_timeout(registers[REG_RDX]); break;
    case SYS_epoll_wait:
    case SYS_epoll_pwait: shorten_timeout(registers[REG_R10]); break;
    case SYS_clock_nanosleep:
      if (registers[REG_RSI] & TIMER_ABSTIME) break;
      if (registers[REG_R10] == 0) {
        registers[REG_RAX] = 0;
        return;
      }
      registers[REG_RDX] = registers[REG_R10];  // the time that remains
      break;
    case SYS_futex:
      if ((registers[REG_RSI] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET) return;  // its timeout is relative
      break;
    case SYS_select:  // the kernel counts down the timeouts of these three
    case SYS_pselect6:
    case SYS_ppoll:
    case SYS_pause:
    case SYS_rt_sigsuspend: break;
    case SYS_rt_sigtimedwait:
      if (registers[REG_RDX] != 0) return;
      break;
    default: return;
  }
  registers[REG_RAX] = call;
  registers[REG_RIP] -= kSyscallBytes;
}

void complete_system_call(mcontext_t& context, long result) {
  context.gregs[REG_RAX] = result;
  context.gregs[REG_RIP] += kSyscallBytes;
}

}  // namespace emu::shim
