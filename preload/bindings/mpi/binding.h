// What every exported MPI function does around its implementation.
//
// An implementation is a function named as in the standard, less "MPI_". It takes the ABI's arguments,
// converts them, and calls libemu. It reports a mistake with mpi::raise(), and may return an error code.
#pragma once

#include <type_traits>

#include "libemu/base/error.h"
#include "preload/bindings/mpi/errors.h"
#include "preload/bindings/mpi/handles.h"
#include "preload/bindings/mpi/on_thread.h"
#include "preload/core/interposing.h"
#include "preload/core/messages.h"
#include "preload/core/observer.h"
#include "preload/core/run.h"

namespace emu::shim {

enum class When { Initialized, Anytime };

[[noreturn]] void stop_unsupported(const char* function);
[[noreturn]] void stop_outside_rank(const char* function);
[[noreturn]] void stop_after_error_on_thread(const char* function, const mpi::Error& error);
[[noreturn]] void stop_uninitialized(const char* function);

template <typename Body>
auto result_of(Body body) {
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return MPI_SUCCESS;
  } else {
    return body();
  }
}

template <typename Handle>
int number_behind(const Handle* handle) {
  return handle ? number_of(*handle) : MPI_COMM_WORLD;
}

template <typename Body>
[[gnu::cold, gnu::noinline]] auto serve_on_thread(const char* function, Body body)
    -> decltype(result_of(body)) {
  try {
    return result_of(body);
  } catch (const mpi::Error& error) {
    stop_after_error_on_thread(function, error);
  }
}

template <When when, typename Body>
auto serve(const char* function, int object, Body body) -> decltype(result_of(body)) {
  if (!in_application()) [[unlikely]]
    stop_outside_rank(function);
  const EmulatorScope scope;
  current_actor().last_call = function;
  if (when == When::Initialized && current_process().stage != mpi::Stage::Initialized) [[unlikely]]
    stop_uninitialized(function);

  // The handler may switch ranks or throw, so it must run outside the catch block.
  try {
    if constexpr (std::is_same_v<decltype(body()), double>) {
      if (!rank_observer) [[likely]]
        return body();
      rank_observer->call_began(function, __builtin_return_address(0));
      return announce_end_returning(body());
    } else {
      const ObservedCall observed(function);
      return result_of(body);
    }
  } catch (mpi::Error& error) {
    keep_error(std::move(error));
  } catch (const ResourceError& error) {
    fail(kStatusFailure, error.what());
  } catch (const InputError& error) {
    fail(kStatusBadInput, error.what());
  }
  return handle_kept_error(function, object);
}

}  // namespace emu::shim
