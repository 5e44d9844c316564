#include "preload/bindings/mpi/p2p/generalized.h"

#include <unordered_map>

#include "preload/bindings/mpi/errors.h"
#include "preload/bindings/mpi/p2p/requests.h"

namespace emu::shim {
namespace {

auto& callbacks_by_index = *new std::unordered_map<std::uint32_t, RequestCallbacks>;

void Grequest_start(const RequestQuery& query, const RequestFreer& free, const RequestCanceller& cancel,
                    void* state, RequestHandle* handle) {
  mpi::Request& request = mpi::make_request(current_rank());
  request.generalized = true;
  callbacks_by_index[request.pool_index] = {query, free, cancel, state};
  required(handle) = to_handle(request, kCommWorld);
}

void Grequest_complete(RequestHandle handle) {
  // The program may have freed the request already, and kept a copy of its handle for this call.
  mpi::Request* request = mpi::find_request(index_in(handle, HandleKind::Request), true);
  if (!request || !request->generalized || request->done || request->owner != current_rank())
    raise(ErrorClass::Request, "{:#x} is not a pending generalized request", static_cast<unsigned>(handle));
  const int code = request->abandoned ? free_generalized(*request) : kSuccess;
  mpi::complete(job(), *request);
  raise_if_failed(code);
}

}  // namespace

RequestCallbacks& callbacks_of_request(RequestHandle handle) {
  return callbacks_by_index.at(index_in(handle, HandleKind::Request));
}

int query_generalized(const mpi::Request& request, void* status) {
  const RequestCallbacks callbacks = callbacks_by_index.at(request.pool_index);
  const ApplicationScope scope;
  return callbacks.query(callbacks.state, status);
}

int cancel_generalized(const mpi::Request& request) {
  const RequestCallbacks callbacks = callbacks_by_index.at(request.pool_index);
  const ApplicationScope scope;
  return callbacks.cancel(callbacks.state, request.done);
}

int free_generalized(const mpi::Request& request) {
  const RequestCallbacks callbacks = callbacks_by_index.extract(request.pool_index).mapped();
  const ApplicationScope scope;
  return callbacks.free(callbacks.state);
}

}  // namespace emu::shim
