// Locks, conditions, barriers, semaphores and futexes in memory that ranks share.
//
// They stay the real ones, so a rank's children can use them too. Timeouts are in seconds from now, and the
// results are those of the functions of POSIX.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "libemu/base/quantities.h"
#include "preload/core/adopted_threads.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/waits/meetings.h"

namespace emu::shim::among_ranks {

// In place of a timeout, for the functions that only try.
inline constexpr Seconds kTrial = -1;

// If so, the caller is now an actor.
inline bool applies_to(const volatile void* object) { return is_shared_memory(object) && become_actor(); }

int lock(pthread_mutex_t* mutex, Seconds timeout);
int lock(pthread_spinlock_t* lock, Seconds timeout);
int lock_to_read(pthread_rwlock_t* lock, Seconds timeout);
int lock_to_write(pthread_rwlock_t* lock, Seconds timeout);
int take(sem_t* semaphore, Seconds timeout);
long wait_on_word(const int* word, int value, Seconds timeout);

int wait(pthread_barrier_t* barrier);
int wait(pthread_cond_t* condition, pthread_mutex_t* mutex, Seconds timeout);

int unlock(pthread_mutex_t* mutex);
int unlock(pthread_spinlock_t* lock);
int unlock(pthread_rwlock_t* lock);

// `real` is a call that may end another rank's wait.
template <typename Real>
auto give(Real real) {
  let_world_catch_up();
  const auto result = real();
  // The rank that it wakes comes first, or this one could take the lock again at once.
  let_world_catch_up();
  return result;
}

// At the end of the running rank.
void abandon_robust_mutexes();

}  // namespace emu::shim::among_ranks
