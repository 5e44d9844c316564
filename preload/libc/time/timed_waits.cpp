// A program derives an absolute deadline from our clocks, and the kernel would read it on the host's. So we
// hand the kernel the same distance from its own present, and pass that time if the wait ends in vain.
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include "preload/core/interposing.h"
#include "preload/core/sides.h"
#include "preload/libc/threads/among_ranks.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/thread_waits.h"
#include "preload/libc/time/rank_time.h"

using namespace emu::shim;
using emu::Seconds;

namespace {

Seconds time_left(clockid_t clock, const timespec& deadline) {
  return std::max(0.0, time_until(clock, deadline));
}

// `wait` takes a deadline on the host's clock, and returns an error number.
template <typename Wait>
int wait_until(clockid_t clock, const timespec* deadline, Wait wait) {
  if (!in_rank() || !is_valid(deadline)) return wait(deadline);
  const Seconds left = time_left(clock, *deadline);
  const TimedWait timed(left);
  timespec host_now{};
  EMU_REAL(clock_gettime)(clock, &host_now);
  // With no other thread to end it, the wait is a sleep. Among threads that take turns, the host has no say.
  constexpr Seconds kNever = 1e8;
  const Seconds real_wait = takes_turns() && left > 0 ? kNever : has_company() ? left : 0;
  const timespec host_deadline = to_timespec(to_seconds(host_now) + real_wait);
  const int error = wait(&host_deadline);
  if (error == ETIMEDOUT) timed.was_in_vain();
  return error;
}

// For a `wait` that returns -1 and sets errno.
template <typename Wait>
long wait_with_errno(clockid_t clock, const timespec* deadline, Wait wait) {
  long result = 0;
  const int error = wait_until(clock, deadline, [&](const timespec* end) {
    result = wait(end);
    return result == -1 ? errno : 0;
  });
  if (error != 0) errno = error;
  return result;
}

// For a thread that takes turns. An absolute timeout is that of its TimedWait.
long wait_on_futex(const void* word, int value, int operation, const timespec* timeout) {
  const Watch watch = Watch::of_word(static_cast<const int*>(word), value);
  int error = EAGAIN;
  if (!watch.is_over()) {
    const EmulatorScope scope;
    Seconds deadline = timeout ? acting_thread->deadline : emu::kInfinity;
    if (timeout && operation == FUTEX_WAIT) deadline = job().clock() + to_seconds(*timeout);
    if (timeout && deadline == emu::kInfinity) deadline = job().clock();
    const Seconds outer = std::exchange(acting_thread->deadline, deadline);
    error = wait_for(watch, deadline) ? 0 : ETIMEDOUT;
    acting_thread->deadline = outer;
  }
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

// glibc has no call that tells which clock a condition variable was given, and has moved the bit that does.
clockid_t clock_of(const pthread_cond_t& condition) {
  using Bytes = std::array<unsigned char, sizeof condition>;
  static const Bytes monotonic = [] {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_t sample;
    pthread_cond_init(&sample, &attributes);
    return std::bit_cast<Bytes>(sample);
  }();
  const std::size_t place = std::ranges::max_element(monotonic) - monotonic.begin();
  return condition.__size[place] & monotonic[place] ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

// Each of these takes the real call, which is given the deadline. The forms that name a clock came with
// glibc 2.30, so the older ones cannot be made of them.

template <typename Lock, typename Real>
int lock_until(Lock* lock, clockid_t clock, const timespec* deadline, int (*among_ranks)(Lock*, Seconds),
               Real real) {
  if (among_ranks::applies_to(lock) && is_valid(deadline))
    return among_ranks(lock, time_left(clock, *deadline));
  return wait_until(clock, deadline, real);
}

template <typename Real>
int await_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                    const timespec* deadline, Real real) {
  if (among_ranks::applies_to(condition) && is_valid(deadline))
    return among_ranks::wait(condition, mutex, time_left(clock, *deadline));
  return wait_until(clock, deadline, [&](const timespec* end) {
    return waits::for_signal(timed_team(), condition, mutex, [&] { return real(end); });
  });
}

template <typename Real>
int await_semaphore(sem_t* semaphore, clockid_t clock, const timespec* deadline, Real real) {
  if (among_ranks::applies_to(semaphore) && is_valid(deadline))
    return among_ranks::take(semaphore, time_left(clock, *deadline));
  return static_cast<int>(wait_with_errno(clock, deadline, [&](const timespec* end) {
    return waits::for_signal(timed_team(), semaphore, nullptr, [&] { return real(end); });
  }));
}

int c11_result(int error) {
  if (error == 0) return thrd_success;
  return error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

}  // namespace

#define EMU_TIMED_LOCK(timed, clocked, Lock, lock_among_ranks)                                   \
  EMU_EXPORT int clocked(std::add_pointer_t<Lock> held, clockid_t clock,                         \
                         const timespec* deadline) noexcept {                                    \
    return lock_until(held, clock, deadline, among_ranks::lock_among_ranks,                      \
                      [&](const timespec* end) { return EMU_REAL(clocked)(held, clock, end); }); \
  }                                                                                              \
  EMU_EXPORT int timed(std::add_pointer_t<Lock> held, const timespec* deadline) noexcept {       \
    return lock_until(held, CLOCK_REALTIME, deadline, among_ranks::lock_among_ranks,             \
                      [&](const timespec* end) { return EMU_REAL(timed)(held, end); });          \
  }

EMU_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_clocklock, pthread_mutex_t, lock)
EMU_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, pthread_rwlock_t, lock_to_read)
EMU_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, pthread_rwlock_t, lock_to_write)

EMU_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                      const timespec* deadline) {
  return await_condition(condition, mutex, clock, deadline, [&](const timespec* end) {
    return EMU_REAL(pthread_cond_clockwait)(condition, mutex, clock, end);
  });
}

EMU_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      const timespec* deadline) {
  return await_condition(condition, mutex, clock_of(*condition), deadline, [&](const timespec* end) {
    return EMU_REAL_CONDITION(pthread_cond_timedwait)(condition, mutex, end);
  });
}

EMU_EXPORT int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                    const timespec* deadline) {
  return wait_until(clock, deadline, [&](const timespec* end) {
    return EMU_REAL(pthread_clockjoin_np)(thread, result, clock, end);
  });
}

EMU_EXPORT int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* deadline) {
  return wait_until(CLOCK_REALTIME, deadline,
                    [&](const timespec* end) { return EMU_REAL(pthread_timedjoin_np)(thread, result, end); });
}

EMU_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  return await_semaphore(semaphore, clock, deadline,
                         [&](const timespec* end) { return EMU_REAL(sem_clockwait)(semaphore, clock, end); });
}

EMU_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return await_semaphore(semaphore, CLOCK_REALTIME, deadline,
                         [&](const timespec* end) { return EMU_REAL(sem_timedwait)(semaphore, end); });
}

// In glibc, C11's types are those of pthreads under other names.
EMU_EXPORT int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return c11_result(pthread_cond_timedwait(reinterpret_cast<pthread_cond_t*>(condition),
                                           reinterpret_cast<pthread_mutex_t*>(mutex), deadline));
}

EMU_EXPORT int mtx_timedlock(mtx_t* mutex, const timespec* deadline) {
  return c11_result(pthread_mutex_timedlock(reinterpret_cast<pthread_mutex_t*>(mutex), deadline));
}

// std::future and its kin wait on a futex, and hand it their deadlines.
long emu::shim::futex_for_rank(const std::array<long, 6>& words, const void* caller) {
  const auto call = [&](auto fourth) {
    return EMU_REAL(syscall)(SYS_futex, words[0], words[1], words[2], fourth, words[4], words[5]);
  };
  const int operation = static_cast<int>(words[1] & FUTEX_CMD_MASK);
  const auto* futex = std::bit_cast<const void*>(words[0]);
  const clockid_t clock = words[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  if (among_ranks::applies_to(futex)) {
    if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
      return among_ranks::give([&] { return call(words[3]); });
    const auto* time = std::bit_cast<const timespec*>(words[3]);
    const Seconds timeout = !time                     ? kInfinity
                            : operation == FUTEX_WAIT ? to_seconds(*time)
                                                      : time_left(clock, *time);
    return among_ranks::wait_on_word(static_cast<const int*>(futex), static_cast<int>(words[2]), timeout);
  }
  Team* team = is_shared_code(caller) ? nullptr : timed_team();
  if (team && (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)) {
    waits::signal_all(*team, futex);
    return waits::waking(team, [&] { return call(words[3]); });
  }
  const auto wait = [&](auto timeout) {
    return waits::for_signal(team, futex, nullptr, [&] {
      if (!team || !takes_turns() || !acting_thread) return call(timeout);
      return wait_on_futex(futex, static_cast<int>(words[2]), operation,
                           std::bit_cast<const timespec*>(timeout));
    });
  };
  if (operation != FUTEX_WAIT_BITSET) return operation == FUTEX_WAIT ? wait(words[3]) : call(words[3]);
  return wait_with_errno(clock, std::bit_cast<const timespec*>(words[3]), wait);
}
