// The program's functions that MPI calls back. Only its ABI knows what arguments they take, so each comes
// with an adapter, which takes neutral ones.
#pragma once

#include "preload/bindings/mpi/handles.h"

namespace emu::shim {

using AnyFunction = void (*)();

template <typename Signature>
struct Callback;

template <typename Result, typename... Arguments>
struct Callback<Result(Arguments...)> {
  explicit operator bool() const { return function != nullptr; }

  // Call it inside an ApplicationScope.
  Result operator()(Arguments... arguments) const { return adapter(*this, arguments...); }

  // When the object that it served is gone.
  void destroy_closure() const {
    if (!destroy) return;
    const ApplicationScope scope;
    destroy(closure);
  }

  Result (*adapter)(const Callback& self, Arguments...);
  AnyFunction function;

  // The library of another language may want to make the call itself, or to get a pointer of its own with it.
  AnyFunction proxy = nullptr;
  void* closure = nullptr;
  void (*destroy)(void* closure) = nullptr;
};

struct Reducer : Callback<void(void* operand, void* accumulator, Count count, TypeHandle type)> {
  bool takes_large_counts = false;
};

// Returns the code, which the program may change.
using ErrorCallback = Callback<int(HandleKind kind, Handle object, int code)>;

// C stores a pointer in an attribute, and Fortran an integer. Any form but this one is an integer's, and
// means something only to the ABI.
inline constexpr int kPointerForm = 0;

// When C reads what Fortran stored, it gets the integer's address.
inline void* as_c_sees(int form, void*& value) {
  return form == kPointerForm ? value : static_cast<void*>(&value);
}

// The rest return an error code.
using AttributeCopier =
    Callback<int(Handle object, Handle key, void* state, int form, void* value, void** copy, int* keep)>;
using AttributeDeleter = Callback<int(Handle object, Handle key, int form, void* value, void* state)>;

// `status` is the address() of a StatusView, which may be an ignored one.
using RequestQuery = Callback<int(void* state, void* status)>;
using RequestFreer = Callback<int(void* state)>;
using RequestCanceller = Callback<int(void* state, bool done)>;

}  // namespace emu::shim
