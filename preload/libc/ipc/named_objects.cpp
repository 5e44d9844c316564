// The shared memory, semaphores and message queues of POSIX. Each host has its own names.
#include <fcntl.h>
#include <mqueue.h>
#include <semaphore.h>
#include <sys/mman.h>

#include <cstdarg>

#include "preload/core/interposing.h"
#include "preload/libc/resources/host_names.h"
#include "preload/libc/resources/shared_memory.h"
#include "preload/libc/time/rank_time.h"
#include "preload/libc/waits/channels.h"
#include "preload/libc/waits/waiting.h"

using namespace emu::shim;

namespace {

// `open` takes the name on the rank's host, and returns `failed` or the object.
template <typename Object, typename Open>
Object open_named(const emu::mpi::Call& call, const char* name, const char* prefix, int flags, Object failed,
                  Open open) {
  let_world_catch_up();
  const Object object = open(
      name_on_own_host(name, prefix, flags & O_CREAT ? RankPath::Use::Create : RankPath::Use::Look).c_str());
  if (object == failed) after_question(call, digest_of_question(name, errno));
  return object;
}

// `transfer` takes a deadline on the host's clock.
template <typename Transfer>
ssize_t on_queue(const emu::mpi::Call& call, mqd_t queue, short events, const timespec* deadline,
                 Transfer transfer) {
  if (kind_of(queue) != DescriptorKind::Queue || (deadline && !is_valid(deadline)) || !become_actor())
    return transfer(deadline);
  constexpr timespec kLongAgo{};
  const emu::Seconds timeout = deadline ? time_until(CLOCK_REALTIME, *deadline) : emu::kInfinity;
  let_world_catch_up();
  Awaited awaited{call, Watch::of_descriptor(queue, events), Partner::Ranks,
                  job().clock() + std::max(timeout, 0.0)};
  if ((fcntl(queue, F_GETFL) & O_NONBLOCK) == 0 && await(awaited) == Ending::Interrupted) {
    errno = EINTR;
    return -1;
  }
  const ssize_t result = transfer(&kLongAgo);
  result < 0 ? static_cast<void>(after_question(call, queue)) : show_to_others();
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EMU_EXPORT int shm_open(const char* name, int flags, mode_t mode) {
  return own_descriptor(open_named(EMU_WAIT_CALL("shm_open"), name, "", flags, -1,
                                   [=](const char* own) { return EMU_REAL(shm_open)(own, flags, mode); }),
                        DescriptorKind::File);
}

EMU_EXPORT int shm_unlink(const char* name) {
  return open_named(EMU_WAIT_CALL("shm_unlink"), name, "", 0, -1, EMU_REAL(shm_unlink));
}

EMU_EXPORT sem_t* sem_open(const char* name, int flags, ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  const unsigned value = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
  va_end(rest);
  sem_t* semaphore = open_named(EMU_WAIT_CALL("sem_open"), name, "sem.", flags, SEM_FAILED,
                                [=](const char* own) { return EMU_REAL(sem_open)(own, flags, mode, value); });
  if (semaphore != SEM_FAILED && in_rank()) note_shared_memory(semaphore, sizeof *semaphore);
  return semaphore;
}

// libc maps it once for all ranks, and unmaps it when the last has closed it.
EMU_EXPORT int sem_close(sem_t* semaphore) noexcept {
  const int result = EMU_REAL(sem_close)(semaphore);
  const int programs_errno = errno;
  if (result == 0 && msync(semaphore, 1, MS_ASYNC) != 0) forget_shared_memory(semaphore, sizeof *semaphore);
  errno = programs_errno;
  return result;
}

EMU_EXPORT int sem_unlink(const char* name) noexcept {
  return open_named(EMU_WAIT_CALL("sem_unlink"), name, "sem.", 0, -1, EMU_REAL(sem_unlink));
}

EMU_EXPORT mqd_t mq_open(const char* name, int flags, ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  const mq_attr* attributes = flags & O_CREAT ? va_arg(rest, const mq_attr*) : nullptr;
  va_end(rest);
  let_world_catch_up();
  const std::string own = name + suffix_of_own_host();
  const mqd_t queue =
      own_descriptor(EMU_REAL(mq_open)(own.c_str(), flags, mode, attributes), DescriptorKind::Queue);
  if (queue < 0) after_question(EMU_WAIT_CALL("mq_open"), digest_of_question(name, errno));
  if (queue >= 0 && in_rank()) expect_meetings();
  if (queue >= 0 && (flags & O_CREAT) != 0 && own != name)
    remove_at_end_of_run([own] { mq_unlink(own.c_str()); });
  return queue;
}

// What _FORTIFY_SOURCE makes of that, without O_CREAT.
EMU_EXPORT mqd_t __mq_open_2(const char* name, int flags) noexcept { return mq_open(name, flags & ~O_CREAT); }

EMU_EXPORT int mq_unlink(const char* name) noexcept {
  let_world_catch_up();
  return EMU_REAL(mq_unlink)((name + suffix_of_own_host()).c_str());
}

EMU_EXPORT int mq_timedsend(mqd_t queue, const char* text, size_t size, unsigned priority,
                            const timespec* deadline) {
  return static_cast<int>(on_queue(
      EMU_WAIT_CALL("mq_send"), queue, POLLOUT, deadline,
      [=](const timespec* end) { return EMU_REAL(mq_timedsend)(queue, text, size, priority, end); }));
}

EMU_EXPORT ssize_t mq_timedreceive(mqd_t queue, char* text, size_t size, unsigned* priority,
                                   const timespec* deadline) {
  return on_queue(EMU_WAIT_CALL("mq_receive"), queue, POLLIN, deadline, [=](const timespec* end) {
    return EMU_REAL(mq_timedreceive)(queue, text, size, priority, end);
  });
}

EMU_EXPORT int mq_send(mqd_t queue, const char* text, size_t size, unsigned priority) {
  return static_cast<int>(on_queue(
      EMU_WAIT_CALL("mq_send"), queue, POLLOUT, nullptr,
      [=](const timespec* end) { return EMU_REAL(mq_timedsend)(queue, text, size, priority, end); }));
}

EMU_EXPORT ssize_t mq_receive(mqd_t queue, char* text, size_t size, unsigned* priority) {
  return on_queue(EMU_WAIT_CALL("mq_receive"), queue, POLLIN, nullptr, [=](const timespec* end) {
    return EMU_REAL(mq_timedreceive)(queue, text, size, priority, end);
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
