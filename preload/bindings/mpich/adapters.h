// What the adapters of callbacks share, whatever their language.
#pragma once

#include "preload/bindings/mpich/conversions.h"

namespace emu::shim::convert {

template <typename Function>
AnyFunction untyped(Function* function) {
  return reinterpret_cast<AnyFunction>(function);
}

template <typename Function>
Function* typed(AnyFunction function) {
  return reinterpret_cast<Function*>(function);
}

// Wide enough for an MPI_File; the low half is the handle of anything else, and Fortran's of a file.
using AnyObject = std::intptr_t;

// A generalized request's query gets a status to fill even if the program ignores it.
template <typename Query>
int with_real_status(void* address, Query query) {
  MPI_Status unwanted{};
  Status(&unwanted).set({});
  return query(address == MPI_STATUS_IGNORE ? &unwanted : static_cast<MPI_Status*>(address));
}

}  // namespace emu::shim::convert
