// Sleeps and waits for descriptors pass simulated time, and let the other ranks run.
#undef _FORTIFY_SOURCE  // its inline poll() would clash with ours

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "preload/core/interposing.h"
#include "preload/core/sides.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/process/process.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/lone_ticks.h"
#include "preload/libc/threads/team.h"
#include "preload/libc/time/rank_time.h"
#include "preload/libc/waits/waiting.h"

// Newer headers say that poll() only writes its array.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

using namespace emu::shim;
using emu::Seconds;

namespace {

constexpr timespec kNoTime{};

int with_eintr(Seconds cut_off) {
  if (cut_off > 0) errno = EINTR;
  return cut_off > 0 ? -1 : 0;
}

// The call is made with the timeout that `real_call` is given, or with none for a negative one.
template <typename RealCall>
int wait_for_descriptors(const emu::mpi::Call& call, const Watch& watch, Seconds timeout,
                         const sigset_t* mask, RealCall real_call) {
  if (!in_rank()) return real_call(timeout);
  if (watch.descriptors.empty() && timeout >= 0 && !mask) return with_eintr(sleep_for(timeout));
  const Partner partner = partner_behind(watch);
  const auto is_unnamed = [](const pollfd& wanted) { return kind_of(wanted.fd) == DescriptorKind::Unnamed; };
  const bool is_between_ranks =
      partner != Partner::Outsider && !std::ranges::all_of(watch.descriptors, is_unnamed);
  if (is_between_ranks) become_actor();
  // A look that finds nothing changes nothing, so a loop of them can be skipped.
  const bool is_trial = timeout == 0 && is_between_ranks && partner == Partner::Ranks;
  if (in_application() && !is_trial) job().stir(current_rank());
  // Its own threads may end the wait: real ones in real time, and adopted ones once it is found asleep.
  if (!is_between_ranks && (has_company() || takes_turns())) {
    if (timeout < 0) return real_call(timeout);
    const TimedWait wait(timeout);
    const NoTicks quiet(timeout);
    const int ready = real_call(timeout);
    if (ready == 0) wait.was_in_vain();
    return ready;
  }

  if (is_between_ranks) let_world_catch_up();
  const unsigned handled = handlers_run();
  sigset_t usual;
  if (mask) sigprocmask(SIG_SETMASK, mask, &usual);
  Awaited awaited{call, watch, partner, timeout < 0 ? emu::kInfinity : job().clock() + timeout};
  const bool is_interrupted =
      handlers_run() != handled || (timeout != 0 && await_once(awaited) == Ending::Interrupted);
  const int ready = is_interrupted ? with_eintr(1) : real_call(0);
  if (mask) sigprocmask(SIG_SETMASK, &usual, nullptr);
  if (is_trial && ready != 0) job().stir(current_rank());
  if (ready == 0 && timeout == 0 && !(is_trial && after_question(call, 0))) sleep_for(0);
  return ready;
}

int milliseconds_in(Seconds timeout) {
  return timeout < 0 ? -1 : static_cast<int>(std::lround(1e3 * timeout));
}

Watch watch_of(const pollfd* descriptors, nfds_t count) {
  return {.descriptors = {descriptors, descriptors + count}};
}

int sleep_with_rest(Seconds duration, timespec* rest) {
  const Seconds left = sleep_for(duration);
  if (left > 0 && rest) *rest = to_timespec(left);
  return with_eintr(left);
}

Seconds timeout_of(const timespec* timeout) { return is_valid(timeout) ? to_seconds(*timeout) : -1; }

}  // namespace

EMU_EXPORT unsigned sleep(unsigned seconds) {
  const IdleCall idle;
  if (!in_rank()) return EMU_REAL(sleep)(seconds);
  return static_cast<unsigned>(sleep_for(seconds));
}

EMU_EXPORT int usleep(useconds_t microseconds) {
  const IdleCall idle;
  if (!in_rank()) return EMU_REAL(usleep)(microseconds);
  return with_eintr(sleep_for(1e-6 * microseconds));
}

EMU_EXPORT int nanosleep(const timespec* duration, timespec* left) {
  const IdleCall idle;
  if (!in_rank() || !is_valid(duration)) return EMU_REAL(nanosleep)(duration, left);
  return sleep_with_rest(to_seconds(*duration), left);
}

EMU_EXPORT int thrd_sleep(const timespec* duration, timespec* left) {
  const IdleCall idle;
  if (!in_rank() || !is_valid(duration)) return EMU_REAL(thrd_sleep)(duration, left);
  return sleep_with_rest(to_seconds(*duration), left);
}

EMU_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const IdleCall idle;
  if (!in_rank() || !is_valid(time) || clock == CLOCK_THREAD_CPUTIME_ID || clock_getres(clock, nullptr) != 0)
    return EMU_REAL(clock_nanosleep)(clock, flags, time, left);
  if (flags & TIMER_ABSTIME) return sleep_for(time_until(clock, *time)) > 0 ? EINTR : 0;
  return sleep_with_rest(to_seconds(*time), left) != 0 ? EINTR : 0;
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
  if (!in_rank() || count < 0 || (timeout && seconds < 0))
    return EMU_REAL(select)(count, read, write, except, timeout);
  const Seconds began = in_application() ? job().clock() : 0;
  const int ready = wait_for_descriptors(
      EMU_WAIT_CALL("select"), Watch::of_sets(count, {read, write, except}), seconds, nullptr,
      [&](Seconds wait) {
        timeval no_time{};
        return EMU_REAL(select)(count, read, write, except, wait == 0 ? &no_time : timeout);
      });
  if (timeout && (ready == 0 || in_application()))
    *timeout =
        to_timeval(to_timespec(ready == 0 ? 0 : std::clamp(began + seconds - job().clock(), 0.0, seconds)));
  return ready;
}

EMU_EXPORT int pselect(int count, fd_set* read, fd_set* write, fd_set* except, const timespec* timeout,
                       const sigset_t* mask) {
  const auto real = [&](Seconds wait) {
    return EMU_REAL(pselect)(count, read, write, except, wait == 0 ? &kNoTime : timeout, mask);
  };
  if (!in_rank() || count < 0 || (timeout && !is_valid(timeout))) return real(-1);
  return wait_for_descriptors(EMU_WAIT_CALL("pselect"), Watch::of_sets(count, {read, write, except}),
                              timeout_of(timeout), mask, real);
}

EMU_EXPORT int poll(pollfd* descriptors, nfds_t count, int milliseconds) {
  const IdleCall idle;
  if (!in_rank()) return EMU_REAL(poll)(descriptors, count, milliseconds);
  return wait_for_descriptors(
      EMU_WAIT_CALL("poll"), watch_of(descriptors, count), 1e-3 * milliseconds, nullptr,
      [&](Seconds wait) { return EMU_REAL(poll)(descriptors, count, milliseconds_in(wait)); });
}

// What _FORTIFY_SOURCE makes of that.
EMU_EXPORT int __poll_chk(pollfd* descriptors, nfds_t count, int milliseconds, size_t capacity) {
  if (count > capacity / sizeof *descriptors) std::abort();
  return poll(descriptors, count, milliseconds);
}

EMU_EXPORT int ppoll(pollfd* descriptors, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  const auto real = [&](Seconds wait) {
    return EMU_REAL(ppoll)(descriptors, count, wait == 0 ? &kNoTime : timeout, mask);
  };
  if (!in_rank() || (timeout && !is_valid(timeout))) return real(-1);
  return wait_for_descriptors(EMU_WAIT_CALL("ppoll"), watch_of(descriptors, count), timeout_of(timeout), mask,
                              real);
}

EMU_EXPORT int epoll_pwait(int set, epoll_event* events, int count, int milliseconds, const sigset_t* mask) {
  const auto real = [&](Seconds wait) {
    return EMU_REAL(epoll_pwait)(set, events, count, milliseconds_in(wait), mask);
  };
  const IdleCall idle;
  if (!in_rank()) return real(1e-3 * milliseconds);
  return wait_for_descriptors(EMU_WAIT_CALL("epoll_wait"), Watch::of_descriptor(set, POLLIN),
                              1e-3 * milliseconds, mask, real);
}

EMU_EXPORT int epoll_wait(int set, epoll_event* events, int count, int milliseconds) {
  return epoll_pwait(set, events, count, milliseconds, nullptr);
}
