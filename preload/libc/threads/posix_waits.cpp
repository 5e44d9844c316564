// The locks, barriers, conditions and semaphores of POSIX and C11. Those with a deadline are in libc/time.
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <cerrno>

#include "preload/core/interposing.h"
#include "preload/libc/threads/among_ranks.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/thread_waits.h"
#include "preload/libc/threads/ticks.h"
#include "preload/libc/waits/trials.h"

using namespace emu::shim;
using among_ranks::kTrial;
using emu::kInfinity;

namespace {

// The locks of shared libraries, the shim among them, are not the program's.
Team* team_of(const void* caller) {
  Team* team = timed_team();
  return team && !is_shared_code(caller) ? team : nullptr;
}

// What a thread that takes turns can wait on with no visit to the kernel.
const volatile int* word_of(const pthread_spinlock_t* lock) { return lock; }
const volatile int* word_of(const pthread_rwlock_t*) { return nullptr; }
const volatile int* word_of(const pthread_mutex_t* mutex) {
  const int kind = mutex->__data.__kind;
  return kind == PTHREAD_MUTEX_NORMAL || kind == PTHREAD_MUTEX_RECURSIVE ? &mutex->__data.__lock : nullptr;
}

template <typename Lock>
int take_in_turn(Lock* lock, int (*try_lock)(Lock*), int (*wait)(Lock*)) {
  waits::pass_lock_call();
  for (;;) {
    const int error = try_lock(lock);
    if (error != EBUSY || !wait) return error;
    const volatile int* word = word_of(lock);
    if (!word) break;
    const Watch release = Watch::of_word(word, *word);
    const EmulatorScope scope;
    wait_for(release);
  }
  expect_sleep(true);
  return wait(lock);
}

// libc's own loop is no place to stop a thread, and the holder may be stopped.
int yield_until_locked(pthread_spinlock_t* lock) {
  if (!in_rank()) return EMU_REAL(pthread_spin_lock)(lock);
  const auto try_lock = EMU_REAL(pthread_spin_trylock);
  while (!takes_turns() || !acting_thread) {
    if (const int error = try_lock(lock); error != EBUSY) return error;
    EMU_REAL(sched_yield)();
  }
  return take_in_turn(lock, try_lock, EMU_REAL(pthread_spin_lock));
}

template <typename Lock>
int give(Team* team, Lock* lock, int (*unlock)(Lock*)) {
  if (team) waits::release_lock(*team, const_cast<std::remove_volatile_t<Lock>*>(lock));
  const int error = unlock(lock);
  if (team && team->takes_turns) waits::pass_lock_call();
  return error;
}

template <typename Lock>
int take(Team* team, Lock* lock, int (*try_lock)(Lock*), int (*wait)(Lock*), bool is_shared = false) {
  const void* address = const_cast<std::remove_volatile_t<Lock>*>(lock);
  if (!team) return wait ? wait(lock) : try_lock(lock);
  if (team->takes_turns && acting_thread) return take_in_turn(lock, try_lock, wait);
  int error = try_lock(lock);
  const bool waits = error == EBUSY && wait;
  const waits::Arrival arrival = waits ? waits::arrive(*team) : waits::Arrival();
  if (waits) error = wait(lock);
  if (error == 0 || error == EOWNERDEAD)
    waits::took_lock(*team, address, waits ? &arrival : nullptr, is_shared);
  return error;
}

}  // namespace

#define EMU_TEAM team_of(__builtin_return_address(0))
// A release may be the last call of a function that shared code has called. But no turn may pass in there.
#define EMU_RELEASING_TEAM (takes_turns() ? EMU_TEAM : timed_team())

EMU_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (among_ranks::applies_to(mutex)) return among_ranks::lock(mutex, kInfinity);
  EMU_LOCK_CALL(take(EMU_TEAM, mutex, EMU_REAL(pthread_mutex_trylock), EMU_REAL(pthread_mutex_lock)));
}

EMU_EXPORT int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  if (among_ranks::applies_to(mutex)) {
    const Trial trial;
    return among_ranks::lock(mutex, kTrial);
  }
  EMU_LOCK_CALL(take<pthread_mutex_t>(EMU_TEAM, mutex, EMU_REAL(pthread_mutex_trylock), nullptr));
}

EMU_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (among_ranks::applies_to(mutex)) return among_ranks::unlock(mutex);
  EMU_LOCK_CALL(give(EMU_RELEASING_TEAM, mutex, EMU_REAL(pthread_mutex_unlock)));
}

EMU_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  if (among_ranks::applies_to(lock)) return among_ranks::lock(lock, kInfinity);
  EMU_LOCK_CALL(take(EMU_TEAM, lock, EMU_REAL(pthread_spin_trylock), yield_until_locked));
}

EMU_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  if (among_ranks::applies_to(lock)) return among_ranks::unlock(lock);
  EMU_LOCK_CALL(give(EMU_RELEASING_TEAM, lock, EMU_REAL(pthread_spin_unlock)));
}

EMU_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  if (among_ranks::applies_to(lock)) return among_ranks::lock_to_write(lock, kInfinity);
  EMU_LOCK_CALL(take(EMU_TEAM, lock, EMU_REAL(pthread_rwlock_trywrlock), EMU_REAL(pthread_rwlock_wrlock)));
}

EMU_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  if (among_ranks::applies_to(lock)) return among_ranks::lock_to_read(lock, kInfinity);
  EMU_LOCK_CALL(
      take(EMU_TEAM, lock, EMU_REAL(pthread_rwlock_tryrdlock), EMU_REAL(pthread_rwlock_rdlock), true));
}

EMU_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  if (among_ranks::applies_to(lock)) return among_ranks::unlock(lock);
  EMU_LOCK_CALL(give(EMU_RELEASING_TEAM, lock, EMU_REAL(pthread_rwlock_unlock)));
}

EMU_EXPORT int pthread_spin_trylock(pthread_spinlock_t* lock) noexcept {
  if (!among_ranks::applies_to(lock)) return EMU_REAL(pthread_spin_trylock)(lock);
  const Trial trial;
  return among_ranks::lock(lock, kTrial);
}

EMU_EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t* lock) noexcept {
  if (!among_ranks::applies_to(lock)) return EMU_REAL(pthread_rwlock_trywrlock)(lock);
  const Trial trial;
  return among_ranks::lock_to_write(lock, kTrial);
}

EMU_EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t* lock) noexcept {
  if (!among_ranks::applies_to(lock)) return EMU_REAL(pthread_rwlock_tryrdlock)(lock);
  const Trial trial;
  return among_ranks::lock_to_read(lock, kTrial);
}

EMU_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  if (among_ranks::applies_to(barrier)) return among_ranks::wait(barrier);
  Team* team = timed_team();
  if (!team) return EMU_REAL(pthread_barrier_wait)(barrier);
  const waits::Arrival arrival = waits::reach_barrier(*team, barrier);
  const int result = EMU_REAL(pthread_barrier_wait)(barrier);
  waits::leave_barrier(*team, barrier, arrival);
  return result;
}

EMU_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (among_ranks::applies_to(condition)) return among_ranks::wait(condition, mutex, kInfinity);
  return waits::for_signal(EMU_TEAM, condition, mutex,
                           [&] { return EMU_REAL_CONDITION(pthread_cond_wait)(condition, mutex); });
}

EMU_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (among_ranks::applies_to(condition))
    return among_ranks::give([=] { return EMU_REAL_CONDITION(pthread_cond_signal)(condition); });
  Team* team = timed_team();
  if (team) waits::signal_one(*team, condition, false);
  return waits::waking(team, [&] { return EMU_REAL_CONDITION(pthread_cond_signal)(condition); });
}

EMU_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (among_ranks::applies_to(condition))
    return among_ranks::give([=] { return EMU_REAL_CONDITION(pthread_cond_broadcast)(condition); });
  Team* team = timed_team();
  if (team) waits::signal_all(*team, condition);
  return waits::waking(team, [&] { return EMU_REAL_CONDITION(pthread_cond_broadcast)(condition); });
}

EMU_EXPORT int sem_wait(sem_t* semaphore) {
  if (among_ranks::applies_to(semaphore)) return among_ranks::take(semaphore, kInfinity);
  return waits::for_signal(timed_team(), semaphore, nullptr, [&] { return EMU_REAL(sem_wait)(semaphore); });
}

EMU_EXPORT int sem_trywait(sem_t* semaphore) noexcept {
  if (among_ranks::applies_to(semaphore)) {
    const Trial trial;
    return among_ranks::take(semaphore, kTrial);
  }
  const int result = EMU_REAL(sem_trywait)(semaphore);
  return result != 0 ? result : waits::for_signal(timed_team(), semaphore, nullptr, [] { return 0; });
}

EMU_EXPORT int sem_post(sem_t* semaphore) noexcept {
  if (among_ranks::applies_to(semaphore))
    return among_ranks::give([=] { return EMU_REAL(sem_post)(semaphore); });
  Team* team = timed_team();
  if (team) waits::signal_one(*team, semaphore, true);
  return waits::waking(team, [&] { return EMU_REAL(sem_post)(semaphore); });
}

// In glibc, C11's types are those of pthreads under other names.
EMU_EXPORT int mtx_lock(mtx_t* mutex) {
  const int error = take(EMU_TEAM, reinterpret_cast<pthread_mutex_t*>(mutex), EMU_REAL(pthread_mutex_trylock),
                         EMU_REAL(pthread_mutex_lock));
  return error == 0 ? thrd_success : thrd_error;
}

EMU_EXPORT int mtx_unlock(mtx_t* mutex) {
  EMU_LOCK_CALL(give(EMU_RELEASING_TEAM, mutex, EMU_REAL(mtx_unlock)));
}

EMU_EXPORT int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return waits::for_signal(EMU_TEAM, condition, mutex, [&] { return EMU_REAL(cnd_wait)(condition, mutex); });
}

EMU_EXPORT int cnd_signal(cnd_t* condition) {
  Team* team = timed_team();
  if (team) waits::signal_one(*team, condition, false);
  return waits::waking(team, [&] { return EMU_REAL(cnd_signal)(condition); });
}

EMU_EXPORT int cnd_broadcast(cnd_t* condition) {
  Team* team = timed_team();
  if (team) waits::signal_all(*team, condition);
  return waits::waking(team, [&] { return EMU_REAL(cnd_broadcast)(condition); });
}

#undef EMU_RELEASING_TEAM
#undef EMU_TEAM
