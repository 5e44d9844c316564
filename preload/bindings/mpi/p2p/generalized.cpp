// Generalized requests, which the program completes itself.
#include <unordered_map>

#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/p2p/requests.h"

namespace emu::shim {
namespace {

struct Callbacks {
  MPI_Grequest_query_function* query;
  MPI_Grequest_free_function* free;
  MPI_Grequest_cancel_function* cancel;
  void* state;
  bool fortran = false;  // they take their arguments by address, and store their error code in one more
};

auto& callbacks_by_index = *new std::unordered_map<std::uint32_t, Callbacks>;

template <typename Function, typename... Arguments>
int call_fortran(Function* function, Arguments... arguments) {
  MPI_Fint code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments..., MPI_Fint*)>(reinterpret_cast<void*>(function))(arguments..., &code);
  return code;
}

void Grequest_start(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                    MPI_Grequest_cancel_function* cancel, void* state, MPI_Request* handle) {
  mpi::Request& request = mpi::make_request(current_rank());
  request.generalized = true;
  callbacks_by_index[request.pool_index] = {query, free, cancel, state};
  required(handle) = to_handle(request, MPI_COMM_WORLD);
}

void Grequest_complete(MPI_Request handle) {
  // The program may have freed the request already, and kept a copy of its handle for this call.
  mpi::Request* request = mpi::find_request(index_in(handle, HandleKind::Request), true);
  if (!request || !request->generalized || request->done || request->owner != current_rank())
    raise(ErrorClass::Request, "{:#x} is not a pending generalized request", static_cast<unsigned>(handle));
  const int code = request->abandoned ? free_generalized(*request) : MPI_SUCCESS;
  mpi::complete(job(), *request);
  raise_if_failed(code);
}

}  // namespace

int query_generalized(const mpi::Request& request, MPI_Status* status) {
  const Callbacks callbacks = callbacks_by_index.at(request.pool_index);
  MPI_Status unwanted{};
  if (status == MPI_STATUS_IGNORE) status = &unwanted;
  store({}, status);
  const ApplicationScope scope;
  return callbacks.fortran ? call_fortran(callbacks.query, callbacks.state, status)
                           : callbacks.query(callbacks.state, status);
}

int cancel_generalized(const mpi::Request& request) {
  const Callbacks callbacks = callbacks_by_index.at(request.pool_index);
  MPI_Fint done = request.done;
  const ApplicationScope scope;
  return callbacks.fortran ? call_fortran(callbacks.cancel, callbacks.state, &done)
                           : callbacks.cancel(callbacks.state, done);
}

int free_generalized(const mpi::Request& request) {
  const Callbacks callbacks = callbacks_by_index.extract(request.pool_index).mapped();
  const ApplicationScope scope;
  return callbacks.fortran ? call_fortran(callbacks.free, callbacks.state) : callbacks.free(callbacks.state);
}

}  // namespace emu::shim

// MPICH's Fortran library calls this on the requests that it starts.
EMU_EXPORT void MPII_Grequest_set_lang_f77(MPI_Request handle) {
  using namespace emu::shim;
  callbacks_by_index.at(index_in(handle, HandleKind::Request)).fortran = true;
}

#include "preload/bindings/mpi/generalized.exports.inc"
