#include "preload/libc/waits/channels.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>

#include "preload/core/run.h"
#include "preload/core/system_call.h"
#include "preload/libc/waits/waiting.h"

namespace emu::shim {
namespace {

Seconds timeout_of_socket(int socket, short events) {
  timeval timeout{};
  socklen_t size = sizeof timeout;
  getsockopt(socket, SOL_SOCKET, events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout, &size);
  const Seconds seconds = static_cast<Seconds>(timeout.tv_sec) + 1e-6 * static_cast<Seconds>(timeout.tv_usec);
  return seconds > 0 ? seconds : kInfinity;
}

// tee() tells an empty FIFO that has a writer from one that has none, and takes nothing out.
bool has_had_writer(long fifo) {
  static const std::array<int, 2> sink = [] {
    std::array<int, 2> ends{};
    system_call(SYS_pipe2, as_word(ends.data()), O_CLOEXEC);
    return ends;
  }();
  return Watch::of_descriptor(static_cast<int>(fifo), POLLIN).is_over() ||
         system_call(SYS_tee, fifo, sink[1], 1, SPLICE_F_NONBLOCK) != 0;
}

}  // namespace

int await_channel(const mpi::Call& call, int descriptor, short events, bool may_block) {
  Awaited awaited{call, Watch::of_descriptor(descriptor, events)};
  awaited.partner = partner_behind(awaited.watch);
  const bool is_between_ranks =
      kind_of(descriptor) != DescriptorKind::Unnamed && awaited.partner != Partner::Outsider;
  if (is_between_ranks) become_actor();
  // The real call of a thread that takes turns is found asleep, and ended by the rank's other threads.
  if (!in_application() || (!is_between_ranks && (takes_turns() || driver.has_company()))) return 0;
  let_world_catch_up();
  if (!may_block || awaited.watch.is_over() ||
      (system_call(SYS_fcntl, descriptor, F_GETFL) & O_NONBLOCK) != 0)
    return 0;
  if (kind_of(descriptor) != DescriptorKind::Fifo)
    awaited.deadline = job().clock() + timeout_of_socket(descriptor, events);
  const Ending ending = await(awaited);
  return ending == Ending::Over ? 0 : ending == Ending::TimedOut ? EAGAIN : EINTR;
}

void after_vain_transfer(const mpi::Call& call, int descriptor) {
  const int programs_errno = errno;
  const bool leads_to_ranks = kind_of(descriptor) != DescriptorKind::Unnamed &&
                              partner_behind(Watch::of_descriptor(descriptor, POLLIN)) == Partner::Ranks;
  errno = programs_errno;
  // A thread that polls for another of its rank, or for the outside, need not be adopted.
  if (leads_to_ranks || in_application()) Trial::was_in_vain(call, descriptor, leads_to_ranks);
}

bool is_fifo(int folder, const char* path) {
  struct stat status {};
  return system_call(SYS_newfstatat, folder, as_word(path), as_word(&status)) == 0 &&
         S_ISFIFO(status.st_mode);
}

void announce_opened_fifo(int descriptor) {
  expect_meetings();
  if (!in_application()) return;
  const EmulatorScope scope;
  wake_first_in_queue(file_behind(descriptor).inode);
}

bool opens_by_waiting(int folder, const char* path, int flags) {
  return ranks_meet() && in_rank() && (flags & (O_NONBLOCK | O_PATH | O_EXCL | O_DIRECTORY)) == 0 &&
         (flags & O_ACCMODE) != O_RDWR && is_fifo(folder, path) && become_actor();
}

int open_fifo_for_rank(int folder, const char* path, int flags) {
  const int programs_errno = errno;
  let_world_catch_up();
  long result = -ERESTART;
  while (result == -ERESTART) {
    const EmulatorScope scope;
    result = open_fifo(folder, path, flags);
  }
  errno = result < 0 ? static_cast<int>(-result) : programs_errno;
  return result < 0 ? -1 : static_cast<int>(result);
}

// A reader must be there for the kernel while it waits, or no writer could open.
long open_fifo(int folder, const char* path, int flags) {
  const auto open = [&] { return system_call(SYS_openat, folder, as_word(path), flags | O_NONBLOCK, 0); };
  const bool reads = (flags & O_ACCMODE) == O_RDONLY;
  long descriptor = open();
  Awaited awaited{.call = EMU_WAIT_CALL("open"), .partner = Partner::Anyone};
  awaited.attempt = [&] {
    if (descriptor == -ENXIO) descriptor = open();
    return descriptor >= 0 ? !reads || has_had_writer(descriptor) : descriptor != -ENXIO;
  };
  struct stat status {};
  system_call(SYS_newfstatat, folder, as_word(path), as_word(&status));
  awaited.queue = status.st_ino;
  awaited.variety = reads;
  expect_meetings();
  wake_first_in_queue(awaited.queue);
  const Ending ending = await_in_scope(awaited);
  if (ending != Ending::Over) {
    system_call(SYS_close, descriptor);
    return ending == Ending::Interrupted ? -EINTR : -ERESTART;
  }
  if (descriptor >= 0) system_call(SYS_fcntl, descriptor, F_SETFL, flags);
  return descriptor;
}

}  // namespace emu::shim
