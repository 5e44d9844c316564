// syscall(), which must not lead past what is interposed.
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cerrno>
#include <cstdarg>

#include "preload/core/interposing.h"
#include "preload/core/process_ids.h"
#include "preload/image/privatization/imports.h"
#include "preload/libc/ipc/ipc.h"
#include "preload/libc/resources/entropy.h"
#include "preload/libc/time/rank_time.h"

using namespace emu::shim;

namespace {

using Words = std::array<long, 6>;

// Ours, even if the program has one of that name that comes here.
template <typename Result>
long call_own(const char* name, const Words& words) {
  return reinterpret_cast<Result (*)(long, long, long, long)>(dlsym(handle_of_shim(), name))(
      words[0], words[1], words[2], words[3]);
}

// Those whose function in libc has the same arguments and results.
const char* function_for(long number) {
  switch (number) {
    case SYS_gettimeofday: return "gettimeofday";
    case SYS_getrusage: return "getrusage";
    case SYS_nanosleep: return "nanosleep";
    case SYS_sched_yield: return "sched_yield";
    case SYS_alarm: return "alarm";
    case SYS_setitimer: return "setitimer";
    case SYS_getitimer: return "getitimer";
    case SYS_timerfd_create: return "timerfd_create";
    case SYS_timerfd_settime: return "timerfd_settime";
    case SYS_timerfd_gettime: return "timerfd_gettime";
    case SYS_sigaltstack: return "sigaltstack";
    case SYS_kill: return "kill";
    case SYS_uname: return "uname";
    case SYS_flock: return "flock";
    default: return nullptr;
  }
}

}  // namespace

EMU_EXPORT long syscall(long number, ...) noexcept {
  Words words{};
  va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  const auto real = [&] {
    return EMU_REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  };
  if (!in_rank() || EMU_CALLED_BY_SHIM) return real();

  if (const char* function = function_for(number)) return call_own<int>(function, words);
  switch (number) {
    case SYS_futex: return futex_for_rank(words, __builtin_return_address(0));
    case SYS_fcntl: return fcntl_for_rank(static_cast<int>(words[0]), static_cast<int>(words[1]), words[2]);
    case SYS_time: return call_own<long>("time", words);
    case SYS_times: return call_own<long>("times", words);
    case SYS_clock_gettime:
      if (!is_simulated(static_cast<clockid_t>(words[0])) || words[1] == 0) return real();
      *std::bit_cast<timespec*>(words[1]) = read_clock(static_cast<clockid_t>(words[0]));
      return 0;
    case SYS_clock_nanosleep:
      if (const long error = call_own<int>("clock_nanosleep", words)) {
        errno = static_cast<int>(error);
        return -1;
      }
      return 0;
    case SYS_getrandom:
      if (!entropy_is_seeded()) return real();
      draw_entropy(std::bit_cast<void*>(words[0]), words[1]);
      return words[1];
    // LLVM's and Intel's OpenMP runtimes ask for the cores here.
    case SYS_sched_setaffinity: return words[2] != 0 ? 0 : real();
    case SYS_sched_getaffinity: {
      const long size = real();
      if (size > 0) sched_getaffinity(0, size, std::bit_cast<cpu_set_t*>(words[2]));
      return size;
    }
    default: return real();
  }
}
