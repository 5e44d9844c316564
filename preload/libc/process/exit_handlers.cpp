#include "preload/libc/process/exit_handlers.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <vector>

#include "libemu/base/format.h"
#include "preload/core/messages.h"
#include "preload/core/ranks.h"
#include "preload/image/loaded_objects.h"
#include "preload/image/privatization/initialization.h"
#include "preload/libc/process/state.h"

EMU_EXPORT int __cxa_atexit(void (*function)(void*), void* argument, void* object) noexcept;
EMU_EXPORT int __cxa_at_quick_exit(void (*function)(void*), void* object) noexcept;
EMU_EXPORT int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* object) noexcept;
EMU_EXPORT void __cxa_finalize(void* object);

namespace emu::shim {
namespace {

struct Handler {
  void (*function)(void*) = nullptr;
  void* argument = nullptr;
  void* object = nullptr;  // the executable or library that registered it
  void (*function_of_status)(int, void*) = nullptr;
};

class Handlers {
 public:
  int add(Handler handler) {
    const std::lock_guard lock(mutex_);
    handlers_.push_back(handler);
    return 0;
  }

  // The latest first, including any that a handler adds. A null object stands for all.
  void run(int status, const void* object = nullptr) {
    while (const std::optional<Handler> handler = take(object))
      handler->function ? handler->function(handler->argument)
                        : handler->function_of_status(status, handler->argument);
  }

 private:
  std::optional<Handler> take(const void* object) {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = handlers_.size(); i-- > 0;) {
      const Handler handler = handlers_[i];
      if (object && handler.object != object) continue;
      handlers_.erase(handlers_.begin() + i);
      return handler;
    }
    return std::nullopt;
  }

  std::vector<Handler> handlers_;
  std::mutex mutex_;
};

PerRank<Handlers> exit_handlers;
PerRank<Handlers> quick_exit_handlers;
PerRank<Handlers> thread_local_destructors;

void run_if_any(const PerRank<Handlers>& all, int status, const void* object = nullptr) {
  if (Handlers* handlers = all.find(current_rank())) handlers->run(status, object);
}

// What such a library builds on one rank's call must outlive that rank.
bool is_in_shared_library(const void* address) {
  return std::ranges::any_of(loaded_objects(), [&](const LoadedObject& object) {
    return !object.is_private && object.contains(address);
  });
}

// Returns only if the caller has nothing to do with a rank.
void exit_if_rank(int status) {
  if (in_application()) exit_rank(status);
  if (!has_rank_state()) return;
  run_if_any(exit_handlers, status);
  run_destructors();
  if (!forked_from_rank)
    fail(status, format("a thread of rank {} calls exit({}), which ends the run.", current_rank(), status));
  // The real exit() would also rewind the files that other ranks are reading.
  std::fflush(nullptr);
  _exit(status);
}

void divert_exit(int status, void*) {
  if (!has_rank_state()) return;
  catch_exits_inside_libc();
  exit_if_rank(status);
}

}  // namespace

void exit_rank(int status) {
  if (!on_adopted_thread()) run_if_any(thread_local_destructors, status);
  run_if_any(exit_handlers, status);
  run_destructors();
  end_rank(status);
}

void catch_exits_inside_libc() { EMU_REAL(on_exit)(divert_exit, nullptr); }

}  // namespace emu::shim

using namespace emu::shim;

// atexit() and the destructors of static objects both come here.
int __cxa_atexit(void (*function)(void*), void* argument, void* object) noexcept {
  if (!has_rank_state()) return EMU_REAL(__cxa_atexit)(function, argument, object);
  return is_in_shared_library(object) ? 0 : exit_handlers->add({function, argument, object});
}

EMU_EXPORT int on_exit(void (*function)(int, void*), void* argument) noexcept {
  if (!has_rank_state()) return EMU_REAL(on_exit)(function, argument);
  return exit_handlers->add({.argument = argument, .function_of_status = function});
}

int __cxa_at_quick_exit(void (*function)(void*), void* object) noexcept {
  if (!has_rank_state()) return EMU_REAL(__cxa_at_quick_exit)(function, object);
  return quick_exit_handlers->add({function, nullptr, object});
}

// Other threads are real ones, whose end libc sees.
int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* object) noexcept {
  if (!in_application() || on_adopted_thread())
    return EMU_REAL(__cxa_thread_atexit_impl)(function, argument, object);
  return is_in_shared_library(object) ? 0 : thread_local_destructors->add({function, argument, object});
}

void __cxa_finalize(void* object) {
  has_rank_state() ? run_if_any(exit_handlers, 0, object) : EMU_REAL(__cxa_finalize)(object);
}

EMU_EXPORT void exit(int status) noexcept {
  exit_if_rank(status);
  EMU_REAL(exit)(status);
  __builtin_unreachable();
}

EMU_EXPORT void _exit(int status) {
  if (in_application()) end_rank(status);
  EMU_REAL(_exit)(status);
  __builtin_unreachable();
}

EMU_EXPORT void _Exit(int status) noexcept { _exit(status); }

EMU_EXPORT void quick_exit(int status) noexcept {
  if (!has_rank_state()) EMU_REAL(quick_exit)(status);
  run_if_any(quick_exit_handlers, status);
  _exit(status);
}
