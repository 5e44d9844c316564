// Sleeps pass simulated time, and let the other ranks run.
#undef _FORTIFY_SOURCE  // its inline poll() would clash with ours

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>
#include <unistd.h>

#include <initializer_list>

#include "preload/core/interposing.h"
#include "preload/core/sides.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/team.h"
#include "preload/libc/time/rank_time.h"

using namespace emu::shim;
using emu::Seconds;

namespace {

// What is behind a descriptor lives in real time, so the wait is real. If it times out, that time has passed.
template <typename RealCall>
int wait_for_descriptors(bool any, Seconds timeout, RealCall real_call) {
  if (!in_rank() || timeout < 0) return real_call();
  if (!any) {
    sleep_for(timeout);
    return 0;
  }
  if (in_application()) job().stir(current_rank());
  const TimedWait wait(timeout);
  const int ready = real_call();
  if (ready == 0) wait.was_in_vain();
  return ready;
}

Seconds timeout_of(const timespec* timeout) { return is_valid(timeout) ? to_seconds(*timeout) : -1; }

bool watches_any(int count, std::initializer_list<const fd_set*> sets) {
  for (const fd_set* set : sets)
    for (int descriptor = 0; set && descriptor < count; ++descriptor)
      if (FD_ISSET(descriptor, set)) return true;
  return count < 0;
}

}  // namespace

EMU_EXPORT unsigned sleep(unsigned seconds) {
  const IdleCall idle;
  if (!in_rank()) return EMU_REAL(sleep)(seconds);
  sleep_for(seconds);
  return 0;
}

EMU_EXPORT int usleep(useconds_t microseconds) {
  const IdleCall idle;
  if (!in_rank()) return EMU_REAL(usleep)(microseconds);
  sleep_for(1e-6 * microseconds);
  return 0;
}

EMU_EXPORT int nanosleep(const timespec* duration, timespec* left) {
  const IdleCall idle;
  if (!in_rank() || !is_valid(duration)) return EMU_REAL(nanosleep)(duration, left);
  sleep_for(to_seconds(*duration));
  return 0;
}

EMU_EXPORT int thrd_sleep(const timespec* duration, timespec* left) {
  const IdleCall idle;
  if (!in_rank() || !is_valid(duration)) return EMU_REAL(thrd_sleep)(duration, left);
  sleep_for(to_seconds(*duration));
  return 0;
}

EMU_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const IdleCall idle;
  if (!in_rank() || !is_valid(time) || clock == CLOCK_THREAD_CPUTIME_ID || clock_getres(clock, nullptr) != 0)
    return EMU_REAL(clock_nanosleep)(clock, flags, time, left);
  sleep_for(flags & TIMER_ABSTIME ? time_until(clock, *time) : to_seconds(*time));
  return 0;
}

EMU_EXPORT int sched_yield() noexcept {
  const IdleCall idle;
  if (on_rank_thread()) ++this_thread->yields;
  // A shared library yields to its own threads, which live in real time.
  if (!in_application() || has_company() || !called_by_rank(__builtin_return_address(0)))
    return EMU_REAL(sched_yield)();
  sleep_for(0);
  return 0;
}

EMU_EXPORT void thrd_yield() { sched_yield(); }

EMU_EXPORT int select(int count, fd_set* read, fd_set* write, fd_set* except, timeval* timeout) {
  const IdleCall idle;
  const Seconds seconds = timeout ? to_seconds({timeout->tv_sec, timeout->tv_usec * 1000}) : -1;
  const int ready = wait_for_descriptors(watches_any(count, {read, write, except}), seconds, [&] {
    return EMU_REAL(select)(count, read, write, except, timeout);
  });
  if (ready == 0 && timeout) *timeout = {};
  return ready;
}

EMU_EXPORT int pselect(int count, fd_set* read, fd_set* write, fd_set* except, const timespec* timeout,
                       const sigset_t* mask) {
  return wait_for_descriptors(watches_any(count, {read, write, except}), timeout_of(timeout),
                              [&] { return EMU_REAL(pselect)(count, read, write, except, timeout, mask); });
}

EMU_EXPORT int poll(pollfd* descriptors, nfds_t count, int milliseconds) {
  const IdleCall idle;
  return wait_for_descriptors(count > 0, 1e-3 * milliseconds,
                              [&] { return EMU_REAL(poll)(descriptors, count, milliseconds); });
}

EMU_EXPORT int ppoll(pollfd* descriptors, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return wait_for_descriptors(count > 0, timeout_of(timeout),
                              [&] { return EMU_REAL(ppoll)(descriptors, count, timeout, mask); });
}

EMU_EXPORT int epoll_wait(int set, epoll_event* events, int count, int milliseconds) {
  return wait_for_descriptors(true, 1e-3 * milliseconds,
                              [&] { return EMU_REAL(epoll_wait)(set, events, count, milliseconds); });
}

EMU_EXPORT int epoll_pwait(int set, epoll_event* events, int count, int milliseconds, const sigset_t* mask) {
  return wait_for_descriptors(true, 1e-3 * milliseconds,
                              [&] { return EMU_REAL(epoll_pwait)(set, events, count, milliseconds, mask); });
}
