// The clocks that a rank reads are the simulated ones. Calls inside libc bypass us, so each has its own
// entry.
#include <sys/resource.h>
#include <sys/timeb.h>
#include <sys/times.h>
#include <unistd.h>

#include "preload/core/interposing.h"
#include "preload/core/process_ids.h"
#include "preload/core/sides.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/resources/memory_figures.h"
#include "preload/libc/time/rank_time.h"

using namespace emu::shim;

namespace {

std::clock_t read_ticks(clockid_t clock, long per_second) {
  const timespec now = read_clock(clock);
  return now.tv_sec * per_second + now.tv_nsec / (1'000'000'000 / per_second);
}

}  // namespace

EMU_EXPORT int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const IdleCall idle(time);
  if (!in_rank() || !is_simulated(clock)) return EMU_REAL(clock_gettime)(clock, time);
  *time = read_clock(clock);
  return 0;
}

EMU_EXPORT int clock_getcpuclockid(pid_t pid, clockid_t* clock) noexcept {
  const int rank = in_rank() ? rank_with_pid(pid) : -1;
  if (rank < 0) return EMU_REAL(clock_getcpuclockid)(pid, clock);
  *clock = rank == current_rank() ? CLOCK_PROCESS_CPUTIME_ID : cpu_clock_of_rank(rank);
  return 0;
}

// Under another name, because libc's declaration would let the compiler assume that `time` is not null.
EMU_EXPORT int simulated_gettimeofday(timeval* time, void* zone) noexcept asm("gettimeofday");
int simulated_gettimeofday(timeval* time, void* zone) noexcept {
  const IdleCall idle(time);
  const auto real = EMU_REAL_SYMBOL(decltype(simulated_gettimeofday), "gettimeofday");
  if (!in_rank() || !time) return real(time, zone);
  if (zone) real(time, zone);
  *time = to_timeval(read_clock(CLOCK_REALTIME));
  return 0;
}

EMU_EXPORT std::time_t time(std::time_t* result) noexcept {
  const IdleCall idle(result);
  if (!in_rank()) return EMU_REAL(time)(result);
  const std::time_t now = read_clock(CLOCK_REALTIME).tv_sec;
  if (result) *result = now;
  return now;
}

EMU_EXPORT int timespec_get(timespec* time, int base) noexcept {
  const IdleCall idle(time);
  if (!in_rank() || base != TIME_UTC) return EMU_REAL(timespec_get)(time, base);
  *time = read_clock(CLOCK_REALTIME);
  return base;
}

EMU_EXPORT int ftime(timeb* time) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  *time = {now.tv_sec, static_cast<unsigned short>(now.tv_nsec / 1'000'000), 0, 0};
  return 0;
}

EMU_EXPORT std::clock_t clock() noexcept {
  const IdleCall idle;
  return in_rank() ? read_ticks(CLOCK_PROCESS_CPUTIME_ID, CLOCKS_PER_SEC) : EMU_REAL(clock)();
}

EMU_EXPORT std::clock_t times(tms* usage) noexcept {
  const IdleCall idle(usage);
  if (!in_rank()) return EMU_REAL(times)(usage);
  const long per_second = sysconf(_SC_CLK_TCK);
  if (usage) *usage = {read_ticks(CLOCK_PROCESS_CPUTIME_ID, per_second), 0, 0, 0};
  return read_ticks(CLOCK_MONOTONIC, per_second);
}

EMU_EXPORT int getrusage(int who, rusage* usage) noexcept {
  const IdleCall idle(usage);
  const int result = EMU_REAL(getrusage)(who, usage);
  if (result != 0 || !in_rank() || who == RUSAGE_CHILDREN) return result;
  usage->ru_utime =
      to_timeval(read_clock(who == RUSAGE_THREAD ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID));
  usage->ru_stime = {};
  usage->ru_maxrss = memory_of_rank().peak / 1024;
  return 0;
}
