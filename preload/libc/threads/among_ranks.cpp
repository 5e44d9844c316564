#include "preload/libc/threads/among_ranks.h"

#include <linux/futex.h>

#include <cerrno>
#include <ctime>
#include <vector>

#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/core/process_ids.h"
#include "preload/core/system_call.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/threads/lone_ticks.h"
#include "preload/libc/waits/trials.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim::among_ranks {
namespace {

// Of glibc's `__kind`: those that have their owner's thread ID in the lock's word.
constexpr int kRobustKind = 16;
constexpr int kInheritingKind = 32;

PerRank<std::vector<pthread_mutex_t*>> robust_mutexes;

// The main threads of all ranks have one ID, and each would pass for the owner of what another holds. So
// outside the real calls, a mutex names its owner by an ID that no thread has.
class AsOwner {
 public:
  explicit AsOwner(pthread_mutex_t* mutex) : mutex_(mutex) { rename(alias(), emulator_pid()); }
  ~AsOwner() { rename(emulator_pid(), alias()); }
  AsOwner(const AsOwner&) = delete;
  AsOwner& operator=(const AsOwner&) = delete;

  bool is_owner() const { return mutex_->__data.__owner == emulator_pid() && !on_adopted_thread(); }

 private:
  static int alias() { return (1 << 22) + current_rank(); }

  void rename(int from, int to) const {
    if (on_adopted_thread()) return;
    auto& fields = mutex_->__data;
    if (fields.__owner == from) fields.__owner = to;
    if ((fields.__kind & (kRobustKind | kInheritingKind)) != 0 && (fields.__lock & FUTEX_TID_MASK) == from)
      __atomic_fetch_add(&fields.__lock, to - from, __ATOMIC_SEQ_CST);
  }

  pthread_mutex_t* mutex_;
};

// `attempt` gives EBUSY until `word` has changed. It runs on the program's side.
template <typename Attempt>
int acquire(const mpi::Call& call, const volatile void* word, Seconds timeout, Attempt attempt,
            bool fails_on_signal = false) {
  expect_meetings();
  let_world_catch_up();
  const Seconds deadline = job().clock() + timeout;
  for (;;) {
    const Watch change{.cells = {MemoryCell(word, sizeof(int))}};
    if (const int error = attempt(); error != EBUSY) return error;
    if (timeout == kTrial) {
      Trial::was_in_vain(call, as_word(word));
      return EBUSY;
    }
    // A child may be the holder.
    Awaited awaited{call, change, has_started_children() ? Partner::Anyone : Partner::Ranks, deadline};
    const Ending ending = await(awaited);
    if (ending == Ending::TimedOut) return ETIMEDOUT;
    if (ending == Ending::Interrupted && fails_on_signal) return EINTR;
  }
}

int with_errno(int error) {
  if (error != 0) errno = error == EBUSY ? EAGAIN : error;
  return error == 0 ? 0 : -1;
}

}  // namespace

int lock(pthread_mutex_t* mutex, Seconds timeout) {
  const int error = acquire(
      timeout == kTrial ? EMU_WAIT_CALL("pthread_mutex_trylock") : EMU_WAIT_CALL("pthread_mutex_lock"),
      &mutex->__data.__lock, timeout, [&] {
        const AsOwner owner(mutex);
        const bool checks = (mutex->__data.__kind & 3) == PTHREAD_MUTEX_ERRORCHECK;
        return checks && owner.is_owner() && timeout != kTrial ? EDEADLK
                                                               : EMU_REAL(pthread_mutex_trylock)(mutex);
      });
  if ((error == 0 || error == EOWNERDEAD) && (mutex->__data.__kind & kRobustKind) != 0 &&
      !on_adopted_thread())
    robust_mutexes->push_back(mutex);
  return error;
}

int unlock(pthread_mutex_t* mutex) {
  return give([&] {
    const AsOwner owner(mutex);
    if (std::vector<pthread_mutex_t*>* held = robust_mutexes.find(current_rank()))
      if (const auto entry = std::ranges::find(*held, mutex); entry != held->end()) held->erase(entry);
    return EMU_REAL(pthread_mutex_unlock)(mutex);
  });
}

void abandon_robust_mutexes() {
  std::vector<pthread_mutex_t*>* held = robust_mutexes.find(current_rank());
  if (!held) return;
  for (pthread_mutex_t* mutex : *held) {
    if (!is_shared_memory(mutex) || mutex->__data.__lock == FUTEX_OWNER_DIED) continue;
    const AsOwner owner(mutex);
    mutex->__data.__count = 1;
    pthread_mutex_consistent(mutex);
    EMU_REAL(pthread_mutex_unlock)(mutex);  // which takes it off the thread's list
    mutex->__data.__lock = FUTEX_OWNER_DIED;
  }
}

int lock(pthread_spinlock_t* lock, Seconds timeout) {
  return acquire(
      timeout == kTrial ? EMU_WAIT_CALL("pthread_spin_trylock") : EMU_WAIT_CALL("pthread_spin_lock"), lock,
      timeout, [=] { return EMU_REAL(pthread_spin_trylock)(lock); });
}

int unlock(pthread_spinlock_t* lock) {
  return give([=] { return EMU_REAL(pthread_spin_unlock)(lock); });
}

int lock_to_read(pthread_rwlock_t* lock, Seconds timeout) {
  return acquire(
      timeout == kTrial ? EMU_WAIT_CALL("pthread_rwlock_tryrdlock") : EMU_WAIT_CALL("pthread_rwlock_rdlock"),
      &lock->__data.__readers, timeout, [=] { return EMU_REAL(pthread_rwlock_tryrdlock)(lock); });
}

int lock_to_write(pthread_rwlock_t* lock, Seconds timeout) {
  return acquire(
      timeout == kTrial ? EMU_WAIT_CALL("pthread_rwlock_trywrlock") : EMU_WAIT_CALL("pthread_rwlock_wrlock"),
      &lock->__data.__readers, timeout, [=] { return EMU_REAL(pthread_rwlock_trywrlock)(lock); });
}

int unlock(pthread_rwlock_t* lock) {
  return give([=] { return EMU_REAL(pthread_rwlock_unlock)(lock); });
}

// Its value is its first word.
int take(sem_t* semaphore, Seconds timeout) {
  const auto attempt = [=] {
    return EMU_REAL(sem_trywait)(semaphore) == 0 ? 0 : errno == EAGAIN ? EBUSY : errno;
  };
  return with_errno(acquire(timeout == kTrial ? EMU_WAIT_CALL("sem_trywait") : EMU_WAIT_CALL("sem_wait"),
                            semaphore, timeout, attempt, true));
}

long wait_on_word(const int* word, int value, Seconds timeout) {
  bool has_waited = false;
  const auto attempt = [&] {
    if (*static_cast<const volatile int*>(word) != value) return has_waited ? 0 : EAGAIN;
    has_waited = true;
    return EBUSY;
  };
  return with_errno(acquire(EMU_WAIT_CALL("futex"), word, timeout, attempt, true));
}

// These two have no form that only tries, so a tick finds them asleep.

int wait(pthread_barrier_t* barrier) {
  expect_meetings();
  return give([=] {
    const LikelySleep sleep(EMU_WAIT_CALL("pthread_barrier_wait"), kInfinity);
    return EMU_REAL(pthread_barrier_wait)(barrier);
  });
}

int wait(pthread_cond_t* condition, pthread_mutex_t* mutex, Seconds timeout) {
  expect_meetings();
  let_world_catch_up();
  const AsOwner owner(mutex);
  const LikelySleep sleep(EMU_WAIT_CALL("pthread_cond_wait"), job().clock() + timeout);
  // Beyond any time on either clock, since the host has no say.
  constexpr timespec kNever{std::time_t{1} << 33, 0};
  return timeout == kInfinity ? EMU_REAL_CONDITION(pthread_cond_wait)(condition, mutex)
                              : EMU_REAL_CONDITION(pthread_cond_timedwait)(condition, mutex, &kNever);
}

}  // namespace emu::shim::among_ranks
