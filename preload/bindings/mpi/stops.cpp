#include "preload/bindings/mpi/stops.h"

#include <dlfcn.h>

#include "preload/bindings/mpi/abi.h"
#include "preload/core/adopted_threads.h"
#include "preload/core/messages.h"
#include "preload/core/run.h"
#include "preload/image/stacks/backtrace.h"
#include "preload/image/stacks/call_stack.h"
#include "preload/libc/process/restart.h"
#include "preload/libc/threads/parking.h"

namespace emu::shim {

void stop_with_backtrace(std::string message) {
  // Reading source lines takes a deep stack, and a crash here would hide the message.
  constexpr std::ptrdiff_t kStackNeeded = 512 << 10;
  if (static_cast<std::byte*>(__builtin_frame_address(0)) - current_stack().data() > kStackNeeded) {
    const Description backtrace = describe_backtrace(current_call_stack());
    message += "\n" + backtrace.text + (backtrace.lacks_lines ? kHowToGetLines : "");
    if (message.ends_with('\n')) message.pop_back();
  }
  abort_run(kStatusFailure, message);
}

void stop_after_error_on_thread(const char* function, const mpi::Error& error) {
  abort_from_thread(kStatusFailure, format("rank {}: {}: {}.", current_rank(), function, error.message));
}

void stop_uninitialized(const char* function) {
  const mpi::Process& process = current_process();
  const char* when = process.stage == mpi::Stage::Starting         ? "before MPI_Init"
                     : process.world_stage == mpi::Stage::Starting ? "after its last MPI_Session_finalize"
                                                                   : "after MPI_Finalize";
  stop_with_backtrace(format("rank {} calls {} {}.", current_rank(), function, when));
}

void stop_outside_rank(const char* function) {
  if (emulating())
    fail(kStatusFailure, format("rank {} calls {} from a thread other than its main one, which its level of "
                                "thread support forbids.\n"
                                "Ask MPI_Init_thread for MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE.",
                                current_rank(), function));
  Dl_info library{.dli_fname = ""};
  if (emu_announced_abi) dladdr(emu_announced_abi, &library);
  restart_as_ranks(function, library.dli_fname);
}

void stop_unsupported(const char* function) {
  if (!become_actor()) stop_outside_rank(function);
  abort_run(kStatusFailure, format("rank {} calls {}, which emurun does not support. "
                                   "docs/reference/compatibility.md lists what it does; "
                                   "use a build or an input that avoids this call.",
                                   current_rank(), function));
}

}  // namespace emu::shim
