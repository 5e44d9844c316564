// The locks, barriers, conditions and semaphores of POSIX and C11. Those with a deadline are in libc/time.
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <cerrno>

#include "preload/core/interposing.h"
#include "preload/libc/threads/callers.h"
#include "preload/libc/threads/thread_waits.h"

using namespace emu::shim;

namespace {

// The locks of shared libraries, the shim among them, are not the program's.
Team* team_of(const void* caller) {
  Team* team = timed_team();
  return team && !is_shared_code(caller) ? team : nullptr;
}

template <typename Lock>
int take(Team* team, Lock* lock, int (*try_lock)(Lock*), int (*wait)(Lock*), bool is_shared = false) {
  const void* address = const_cast<std::remove_volatile_t<Lock>*>(lock);
  if (!team) return wait ? wait(lock) : try_lock(lock);
  int error = try_lock(lock);
  const bool waits = error == EBUSY && wait;
  const waits::Arrival arrival = waits ? waits::arrive(*team) : waits::Arrival();
  if (waits) error = wait(lock);
  if (error == 0 || error == EOWNERDEAD)
    waits::took_lock(*team, address, waits ? &arrival : nullptr, is_shared);
  return error;
}

// Before this version, conditions had another layout.
#define EMU_REAL_CONDITION(function)                                                          \
  ([] {                                                                                       \
    static const auto real =                                                                  \
        reinterpret_cast<decltype(&::function)>(dlvsym(RTLD_NEXT, #function, "GLIBC_2.3.2")); \
    return real;                                                                              \
  }())

}  // namespace

#define EMU_TEAM team_of(__builtin_return_address(0))

EMU_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return take(EMU_TEAM, mutex, EMU_REAL(pthread_mutex_trylock), EMU_REAL(pthread_mutex_lock));
}

EMU_EXPORT int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  return take<pthread_mutex_t>(EMU_TEAM, mutex, EMU_REAL(pthread_mutex_trylock), nullptr);
}

EMU_EXPORT int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (Team* team = timed_team()) waits::release_lock(*team, mutex);
  return EMU_REAL(pthread_mutex_unlock)(mutex);
}

EMU_EXPORT int pthread_spin_lock(pthread_spinlock_t* lock) noexcept {
  return take(EMU_TEAM, lock, EMU_REAL(pthread_spin_trylock), EMU_REAL(pthread_spin_lock));
}

EMU_EXPORT int pthread_spin_unlock(pthread_spinlock_t* lock) noexcept {
  if (Team* team = timed_team()) waits::release_lock(*team, const_cast<int*>(lock));
  return EMU_REAL(pthread_spin_unlock)(lock);
}

EMU_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return take(EMU_TEAM, lock, EMU_REAL(pthread_rwlock_trywrlock), EMU_REAL(pthread_rwlock_wrlock));
}

EMU_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return take(EMU_TEAM, lock, EMU_REAL(pthread_rwlock_tryrdlock), EMU_REAL(pthread_rwlock_rdlock), true);
}

EMU_EXPORT int pthread_rwlock_unlock(pthread_rwlock_t* lock) noexcept {
  if (Team* team = timed_team()) waits::release_lock(*team, lock);
  return EMU_REAL(pthread_rwlock_unlock)(lock);
}

EMU_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  Team* team = timed_team();
  if (!team) return EMU_REAL(pthread_barrier_wait)(barrier);
  const waits::Arrival arrival = waits::reach_barrier(*team, barrier);
  const int result = EMU_REAL(pthread_barrier_wait)(barrier);
  waits::leave_barrier(*team, barrier, arrival);
  return result;
}

EMU_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return waits::for_signal(EMU_TEAM, condition, mutex,
                           [&] { return EMU_REAL_CONDITION(pthread_cond_wait)(condition, mutex); });
}

EMU_EXPORT int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  if (Team* team = timed_team()) waits::signal_one(*team, condition, false);
  return EMU_REAL_CONDITION(pthread_cond_signal)(condition);
}

EMU_EXPORT int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  if (Team* team = timed_team()) waits::signal_all(*team, condition);
  return EMU_REAL_CONDITION(pthread_cond_broadcast)(condition);
}

EMU_EXPORT int sem_wait(sem_t* semaphore) {
  return waits::for_signal(timed_team(), semaphore, nullptr, [&] { return EMU_REAL(sem_wait)(semaphore); });
}

EMU_EXPORT int sem_trywait(sem_t* semaphore) noexcept {
  const int result = EMU_REAL(sem_trywait)(semaphore);
  return result != 0 ? result : waits::for_signal(timed_team(), semaphore, nullptr, [] { return 0; });
}

EMU_EXPORT int sem_post(sem_t* semaphore) noexcept {
  if (Team* team = timed_team()) waits::signal_one(*team, semaphore, true);
  return EMU_REAL(sem_post)(semaphore);
}

// In glibc, C11's types are those of pthreads under other names.
EMU_EXPORT int mtx_lock(mtx_t* mutex) {
  const int error = take(EMU_TEAM, reinterpret_cast<pthread_mutex_t*>(mutex), EMU_REAL(pthread_mutex_trylock),
                         EMU_REAL(pthread_mutex_lock));
  return error == 0 ? thrd_success : thrd_error;
}

EMU_EXPORT int mtx_unlock(mtx_t* mutex) {
  if (Team* team = timed_team()) waits::release_lock(*team, mutex);
  return EMU_REAL(mtx_unlock)(mutex);
}

EMU_EXPORT int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return waits::for_signal(EMU_TEAM, condition, mutex, [&] { return EMU_REAL(cnd_wait)(condition, mutex); });
}

EMU_EXPORT int cnd_signal(cnd_t* condition) {
  if (Team* team = timed_team()) waits::signal_one(*team, condition, false);
  return EMU_REAL(cnd_signal)(condition);
}

EMU_EXPORT int cnd_broadcast(cnd_t* condition) {
  if (Team* team = timed_team()) waits::signal_all(*team, condition);
  return EMU_REAL(cnd_broadcast)(condition);
}

#undef EMU_TEAM
