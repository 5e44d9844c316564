// What every exported MPI function does around its implementation.
//
// An implementation is a function named as in the standard, less "MPI_". It takes neutral arguments, finds
// the objects that they name, and calls libemu. It reports a mistake with mpi::raise(), and may return an
// error code.
//
// Below, `body` converts the arguments and calls the implementation. `object` is the communicator, window or
// file whose handler gets an error.
#pragma once

#include <type_traits>

#include "libemu/base/error.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/objects/error_handlers.h"
#include "preload/bindings/mpi/stops.h"
#include "preload/core/messages.h"
#include "preload/core/observer.h"
#include "preload/core/run.h"
#include "preload/image/loops/idle_calls.h"
#include "preload/libc/threads/adoption.h"

namespace emu::shim {

// Returns once the calling thread is an actor, if its rank allows it the call.
[[gnu::cold]] void come_from_thread(const mpi::Call& call);

template <typename Body>
[[gnu::always_inline]] inline auto result_of(const Body& body) {
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return kSuccess;
  } else {
    return body();
  }
}

// For the table's hot functions: all of it becomes part of the exported function, and takes long to compile.
// `caller` is the return address of that function, if this is not it.
template <typename Body>
[[gnu::always_inline]] inline auto serve_inline(const mpi::Call& call, Handle object, Body body,
                                                auto... caller) -> decltype(result_of(body)) {
  if (!in_application()) [[unlikely]]
    come_from_thread(call);
  const EmulatorScope scope{caller...};
  current_actor().last_call = &call;
  if (!call.has(mpi::Call::Anytime) && current_process().stage != mpi::Stage::Initialized) [[unlikely]]
    stop_uninitialized(call.name);
  if (call.kind >= mpi::Call::Kind::Blocking && threads_may_act) [[unlikely]]
    let_threads_come_to_rest();

  // The handler may switch ranks or throw, so it must run outside the catch block.
  try {
    const ObservedCall observed(call, caller...);
    return result_of(body);
  } catch (mpi::Error& error) {
    keep_error(std::move(error));
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  }
  return handle_kept_error(call, object);
}

int serve_out_of_line(const mpi::Call& call, Handle object, int (*run)(const void* body), const void* body,
                      const void* caller);

// For all the others, which share one copy of the above.
template <typename Body>
[[gnu::always_inline]] inline int serve(const mpi::Call& call, Handle object, const Body& body) {
  const auto run = [](const void* erased) -> int { return result_of(*static_cast<const Body*>(erased)); };
  return serve_out_of_line(call, object, run, &body, __builtin_return_address(0));
}

template <typename Body>
[[gnu::cold, gnu::noinline]] auto serve_on_thread(const mpi::Call& call, Body body)
    -> decltype(result_of(body)) {
  try {
    return result_of(body);
  } catch (const mpi::Error& error) {
    stop_after_error_on_thread(call.name, error);
  }
}

}  // namespace emu::shim
