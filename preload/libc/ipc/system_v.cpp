// The shared memory, semaphores and message queues of System V. Each host has its own keys.
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include <map>
#include <vector>

#include "preload/core/interposing.h"
#include "preload/core/per_rank.h"
#include "preload/core/process_ids.h"
#include "preload/libc/ipc/ipc.h"
#include "preload/libc/resources/host_names.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/time/rank_time.h"
#include "preload/libc/waits/trials.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {
namespace {

// What SEM_UNDO is to add at the rank's end, by set and semaphore. The kernel would wait for the end of the
// run.
PerRank<std::map<std::pair<int, unsigned short>, int>> semaphore_adjustments;
PerRank<std::map<const void*, std::size_t>> attached_segments;

// `get` takes a key.
template <typename Get>
int get_by_key(key_t key, int flags, void (*remove)(int id), Get get) {
  let_world_catch_up();
  const unsigned host = key == IPC_PRIVATE ? 0 : number_of_own_host();
  const int id = get(host == 0 ? key : key ^ static_cast<key_t>((host * 0x9e3779b1) ^ (emulator_pid() << 8)));
  if (id < 0) after_question(EMU_WAIT_CALL("a look-up of a key"), key);
  if (id >= 0 && host != 0 && (flags & IPC_CREAT) != 0) remove_at_end_of_run([=] { remove(id); });
  return id;
}

std::uint64_t queue_of_object(int id) { return ~static_cast<std::uint64_t>(id); }

// `attempt` is the call with IPC_NOWAIT, which then fails with `busy`.
template <typename Attempt>
long settle_call(const mpi::Call& call, int id, bool waits, int busy, Seconds timeout, Attempt attempt) {
  expect_meetings();
  let_world_catch_up();
  long result = 0;
  int error = 0;
  Awaited awaited{.call = call,
                  .deadline = job().clock() + (waits ? timeout : 0),
                  .queue = queue_of_object(id),
                  .variety = reinterpret_cast<std::uint64_t>(&result),
                  .may_end_unseen = true};
  awaited.attempt = [&] {
    result = attempt();
    error = errno;
    return result >= 0 || error != busy;
  };
  if (!waits)
    awaited.attempt();
  else if (await_once(awaited) == Ending::Interrupted)
    error = EINTR;
  if (result >= 0) {
    const EmulatorScope scope;
    wake_first_in_queue(awaited.queue);
    job().pause();
  } else {
    if (!waits) Trial::was_in_vain(call, id);
    errno = error;
  }
  return result;
}

}  // namespace

void undo_semaphore_operations() {
  const auto* adjustments = semaphore_adjustments.find(current_rank());
  if (!adjustments) return;
  for (const auto& [semaphore, adjustment] : *adjustments) {
    sembuf operation{semaphore.second, static_cast<short>(adjustment), IPC_NOWAIT};
    if (adjustment != 0) EMU_REAL(semop)(semaphore.first, &operation, 1);
    wake_first_in_queue(queue_of_object(semaphore.first));
  }
}

}  // namespace emu::shim

using namespace emu::shim;

EMU_EXPORT int shmget(key_t key, std::size_t size, int flags) noexcept {
  return get_by_key(
      key, flags, [](int id) { shmctl(id, IPC_RMID, nullptr); },
      [=](key_t own) { return EMU_REAL(shmget)(own, size, flags); });
}

EMU_EXPORT int semget(key_t key, int count, int flags) noexcept {
  return get_by_key(
      key, flags, [](int id) { semctl(id, 0, IPC_RMID); },
      [=](key_t own) { return EMU_REAL(semget)(own, count, flags); });
}

EMU_EXPORT int msgget(key_t key, int flags) noexcept {
  return get_by_key(
      key, flags, [](int id) { msgctl(id, IPC_RMID, nullptr); },
      [=](key_t own) { return EMU_REAL(msgget)(own, flags); });
}

EMU_EXPORT void* shmat(int id, const void* address, int flags) noexcept {
  void* segment = EMU_REAL(shmat)(id, address, flags);
  if (shmid_ds status{};
      reinterpret_cast<long>(segment) != -1 && in_rank() && shmctl(id, IPC_STAT, &status) == 0) {
    note_shared_memory(segment, (*attached_segments)[segment] = status.shm_segsz);
    expect_meetings();
  }
  return segment;
}

EMU_EXPORT int shmdt(const void* segment) noexcept {
  if (in_rank()) forget_shared_memory(segment, (*attached_segments)[segment]);
  return EMU_REAL(shmdt)(segment);
}

EMU_EXPORT int semtimedop(int id, sembuf* operations, std::size_t count, const timespec* timeout) noexcept {
  if (!become_actor()) return EMU_REAL(semtimedop)(id, operations, count, timeout);
  const Trial call;
  std::vector<sembuf> trials(operations, operations + count);
  bool waits = false;
  for (sembuf& trial : trials) {
    waits |= (trial.sem_flg & IPC_NOWAIT) == 0 && trial.sem_op <= 0;
    trial.sem_flg = IPC_NOWAIT;
  }
  const long result =
      settle_call(EMU_WAIT_CALL("semop"), id, waits, EAGAIN, timeout ? to_seconds(*timeout) : emu::kInfinity,
                  [&] { return EMU_REAL(semop)(id, trials.data(), count); });
  for (const sembuf& operation : std::span(operations, result == 0 ? count : 0))
    if (operation.sem_flg & SEM_UNDO) (*semaphore_adjustments)[{id, operation.sem_num}] -= operation.sem_op;
  return static_cast<int>(result);
}

EMU_EXPORT int semop(int id, sembuf* operations, std::size_t count) noexcept {
  return semtimedop(id, operations, count, nullptr);
}

EMU_EXPORT int msgsnd(int id, const void* message, std::size_t size, int flags) {
  if (!become_actor()) return EMU_REAL(msgsnd)(id, message, size, flags);
  const Trial trial;
  return static_cast<int>(
      settle_call(EMU_WAIT_CALL("msgsnd"), id, (flags & IPC_NOWAIT) == 0, EAGAIN, emu::kInfinity,
                  [=] { return EMU_REAL(msgsnd)(id, message, size, flags | IPC_NOWAIT); }));
}

EMU_EXPORT ssize_t msgrcv(int id, void* message, std::size_t size, long type, int flags) {
  if (!become_actor()) return EMU_REAL(msgrcv)(id, message, size, type, flags);
  const Trial trial;
  return settle_call(EMU_WAIT_CALL("msgrcv"), id, (flags & IPC_NOWAIT) == 0, ENOMSG, emu::kInfinity,
                     [=] { return EMU_REAL(msgrcv)(id, message, size, type, flags | IPC_NOWAIT); });
}
