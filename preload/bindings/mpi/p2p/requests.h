// Handles of requests.
#pragma once

#include <functional>

#include "preload/bindings/mpi/handles.h"
#include "preload/core/sides.h"

namespace emu::mpi {
class Partitioned;
}

namespace emu::shim {

// `object` is the handle of the communicator, window or file whose handler gets the request's error.
inline RequestHandle to_handle(mpi::Request& request, Handle object) {
  request.bindings_object = object;
  return make_handle(HandleKind::Request, request.pool_index);
}

// `start` runs at each MPI_Start, and must hold references to the objects that it uses.
RequestHandle make_persistent_request(std::function<mpi::Request&()> start, Handle object);

struct PersistentRequest {
  std::function<mpi::Request&()> start;  // empty once freed
  mpi::Request* active = nullptr;
  Handle object = 0;
  int owner = 0;
  std::uint32_t pool_index = 0;
  mpi::Partitioned* partitioned = nullptr;  // `start` keeps it alive
};

// Raises an error unless the handle is that of a persistent request.
PersistentRequest& persistent_request_of(RequestHandle handle);
void free_persistent_request(PersistentRequest& request);

inline bool is_persistent(RequestHandle handle) {
  return index_in(handle, HandleKind::PersistentRequest) <= kIndexMask;
}

// Null for MPI_REQUEST_NULL, and for a persistent request that is not active.
inline mpi::Request* request_of(RequestHandle handle) {
  mpi::Request* request = mpi::find_request(index_in(handle, HandleKind::Request));
  if (request && request->owner == current_rank()) return request;
  return handle == kRequestNull ? nullptr : persistent_request_of(handle).active;
}

}  // namespace emu::shim
