#include "preload/process/exit_handlers.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "preload/runtime/ranks.h"
#include "preload/runtime/real.h"

EMU_EXPORT int __cxa_atexit(void (*function)(void*), void* argument, void* object) noexcept;

namespace emu::shim {
namespace {

struct Handler {
  void (*function)(void*);
  void* argument;
};

std::vector<Handler>& handlers() {
  static auto& by_rank = *new std::vector<std::vector<Handler>>(job().size());
  return by_rank[current_rank()];
}

void divert_exit(int status, void*) {
  if (!in_application()) return;
  catch_exits_inside_libc();
  exit_rank(status);
}

}  // namespace

void run_exit_handlers(int) {
  // A handler may register another.
  while (!handlers().empty()) {
    const Handler handler = handlers().back();
    handlers().pop_back();
    handler.function(handler.argument);
  }
}

void catch_exits_inside_libc() { EMU_REAL(on_exit)(divert_exit, nullptr); }

}  // namespace emu::shim

using namespace emu::shim;

// atexit() and the destructors of static objects both come here.
int __cxa_atexit(void (*function)(void*), void* argument, void* object) noexcept {
  if (!in_application()) return EMU_REAL(__cxa_atexit)(function, argument, object);
  handlers().push_back({function, argument});
  return 0;
}

EMU_EXPORT void exit(int status) noexcept {
  if (in_application()) exit_rank(status);
  EMU_REAL(exit)(status);
  __builtin_unreachable();
}
