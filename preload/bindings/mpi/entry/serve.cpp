#include "preload/bindings/mpi/entry/serve.h"

namespace emu::shim {

void come_from_thread(const mpi::Call& call) {
  if (!on_rank_thread() ||
      !(expects_calls_from_threads() || current_process().stage != mpi::Stage::Initialized))
    stop_outside_rank(call.name);
  become_actor_for_mpi();
}

int serve_out_of_line(const mpi::Call& call, Handle object, int (*run)(const void* body), const void* body,
                      const void* caller) {
  return serve_inline(
      call, object, [=] { return run(body); }, caller);
}

}  // namespace emu::shim
