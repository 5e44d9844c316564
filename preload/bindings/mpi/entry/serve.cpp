#include "preload/bindings/mpi/entry/serve.h"

namespace emu::shim {

int serve_out_of_line(const mpi::Call& call, Handle object, int (*run)(const void* body), const void* body,
                      const void* caller) {
  return serve_inline(
      call, object, [=] { return run(body); }, caller);
}

}  // namespace emu::shim
