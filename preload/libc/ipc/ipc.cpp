#include "preload/libc/ipc/ipc.h"

#include "preload/core/run.h"
#include "preload/libc/resources/descriptor_owners.h"
#include "preload/libc/threads/among_ranks.h"
#include "preload/libc/waits/waiters.h"

namespace emu::shim {

void leave_meeting_places() {
  if (ranks_meet() || holds_file_locks()) job().pause();
  release_file_locks();
  undo_semaphore_operations();
  among_ranks::abandon_robust_mutexes();
  close_channels_of_rank();
  if (ranks_meet()) wake_those_whose_watch_is_over();
}

}  // namespace emu::shim
