// What the files of this folder need that end in .inc. Those are compiled once for each set of conversions,
// in its namespace; FAMILY is then that namespace's name, as a string.
#pragma once

#include <dlfcn.h>

#include <cstring>

#include "preload/bindings/abi/adoption.h"
#include "preload/bindings/abi/mpich/mpi.h"
#include "preload/bindings/mpi/callbacks.h"
#include "preload/bindings/mpi/coll/ops.h"
#include "preload/bindings/mpi/descriptors.inc"
#include "preload/bindings/mpi/entry/serve.h"
#include "preload/bindings/mpi/objects/attributes.h"
#include "preload/bindings/mpi/objects/info.h"
#include "preload/bindings/mpi/p2p/generalized.h"
#include "preload/image/privatization/privatization.h"

// Begins the definition of a function that the libraries of the ABIs jump to. Its symbol is NAME.FAMILY.
#define ENTRY(result, name, ...)                                                         \
  [[gnu::visibility("default")]] result entry_##name(__VA_ARGS__) asm(#name "." FAMILY); \
  result entry_##name(__VA_ARGS__)

namespace emu::shim {

template <typename Function>
AnyFunction untyped(Function* function) {
  return reinterpret_cast<AnyFunction>(function);
}

template <typename Function>
Function* typed(AnyFunction function) {
  return reinterpret_cast<Function*>(function);
}

}  // namespace emu::shim
