// Generalized requests, which the program completes itself.
#pragma once

#include "preload/bindings/mpi/callbacks.h"

namespace emu::shim {

struct RequestCallbacks {
  RequestQuery query;
  RequestFreer free;
  RequestCanceller cancel;
  void* state;
};
RequestCallbacks& callbacks_of_request(RequestHandle handle);

// Each runs one of them, and returns its error code.
int query_generalized(const mpi::Request& request, void* status);
int cancel_generalized(const mpi::Request& request);
int free_generalized(const mpi::Request& request);

}  // namespace emu::shim
