// Waiting for requests, testing, cancelling and freeing them.
#include <algorithm>
#include <optional>
#include <vector>

#include "preload/bindings/mpi/binding.h"
#include "preload/bindings/mpi/fingerprint.h"
#include "preload/bindings/mpi/p2p/requests.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

using Requests = std::vector<mpi::Request*>;
using Failure = std::unique_ptr<mpi::Error>;

Requests requests_of(int count, const MPI_Request* handles) {
  Requests requests(checked_count(count));
  for (int i = 0; i < count; ++i) requests[i] = request_of((&required(handles))[i]);
  return requests;
}

bool is_done(const mpi::Request* request) { return request && request->done; }
bool is_pending(const mpi::Request* request) { return request && !request->done; }

[[gnu::noinline]] Failure failure_of(const mpi::Request& request, int code) {
  if (code == MPI_SUCCESS && request.status.error == ErrorClass::None) return nullptr;
  auto failure = std::make_unique<mpi::Error>(code != MPI_SUCCESS ? callback_error(code)
                                              : request.failure   ? *request.failure
                                                                  : error_in(request.status));
  failure->bindings_object = request.bindings_object;
  return failure;
}

// Waits, fills the status, and leaves the handle null or inactive.
[[gnu::always_inline]] inline Failure retire(MPI_Request& handle, MPI_Status* status) {
  mpi::Request* request = request_of(handle);
  if (!request) {
    store({}, status);
    if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
    return nullptr;
  }
  mpi::wait(job(), *request);
  int code = MPI_SUCCESS;
  if (request->generalized) [[unlikely]] {
    code = query_generalized(*request, status);
    if (const int freeing = free_generalized(*request); code == MPI_SUCCESS) code = freeing;
  } else {
    store(request->status, status);
  }
  Failure failure =
      code != MPI_SUCCESS || request->status.error != ErrorClass::None ? failure_of(*request, code) : nullptr;
  mpi::release(*request);
  if (is_persistent(handle))
    persistent_request_of(handle).active = nullptr;
  else
    handle = MPI_REQUEST_NULL;
  return failure;
}

// For calls that complete several: `handle_at(i)` is the one whose status goes to position i.
template <typename HandleAt>
void retire_each(int count, HandleAt handle_at, MPI_Status* statuses) {
  const bool wanted = statuses != MPI_STATUSES_IGNORE;
  Failure first;
  for (int i = 0; i < count; ++i) {
    Failure failure = retire(handle_at(i), wanted ? &statuses[i] : MPI_STATUS_IGNORE);
    if (wanted) statuses[i].MPI_ERROR = failure ? error_code(*failure) : MPI_SUCCESS;
    if (!first) first = std::move(failure);
  }
  if (first) throw mpi::Error{ErrorClass::InStatus, first->message, 0, first->bindings_object};
}

void Wait(MPI_Request* handle, MPI_Status* status) {
  if (const Failure failure = retire(required(handle), status)) throw mpi::Error(*failure);
}

void Waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  retire_each(
      static_cast<int>(checked_count(count)), [&](int i) -> MPI_Request& { return (&required(handles))[i]; },
      statuses);
}

// Both are false if some requests are pending and none is done.
bool retire_first_done(const Requests& requests, MPI_Request* handles, int* index, MPI_Status* status) {
  required(index) = MPI_UNDEFINED;
  const auto done = std::ranges::find_if(requests, is_done);
  if (done == requests.end() && std::ranges::any_of(requests, is_pending)) return false;
  MPI_Request none = MPI_REQUEST_NULL;
  if (done != requests.end()) *index = static_cast<int>(done - requests.begin());
  Wait(done != requests.end() ? &handles[*index] : &none, status);
  return true;
}

bool retire_all_done(const Requests& requests, MPI_Request* handles, int* count, int* indices,
                     MPI_Status* statuses) {
  required(count) = 0;
  for (std::size_t i = 0; i < requests.size(); ++i)
    if (is_done(requests[i])) (&required(indices))[(*count)++] = static_cast<int>(i);
  if (*count == 0 && std::ranges::none_of(requests, is_pending)) *count = MPI_UNDEFINED;
  retire_each(
      *count, [&](int i) -> MPI_Request& { return handles[indices[i]]; }, statuses);
  return *count != 0;
}

Requests await_any(int count, const MPI_Request* handles) {
  Requests requests = requests_of(count, handles);
  if (std::ranges::any_of(requests, is_pending)) mpi::wait_for_any(job(), requests);
  return requests;
}

void Waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  retire_first_done(await_any(count, handles), handles, index, status);
}

void Waitsome(int count, MPI_Request* handles, int* done_count, int* indices, MPI_Status* statuses) {
  retire_all_done(await_any(count, handles), handles, done_count, indices, statuses);
}

void begin_test() { job().before_poll(platform().calls.test); }

void Test(MPI_Request* handle, int* flag, MPI_Status* status) {
  begin_test();
  required(flag) = !is_pending(request_of(required(handle)));
  *flag ? Wait(handle, status) : after_fruitless_poll();
}

// Starts where the rank last found one pending, or a loop of tests would read the done ones again and again.
bool are_all_done(int count, const MPI_Request* handles) {
  static PerRank<int> last_pending;
  int& index = *last_pending;
  for (Count left = checked_count(count); left > 0; --left, ++index) {
    if (index >= count) index = 0;
    if (is_pending(request_of((&required(handles))[index]))) return false;
  }
  return true;
}

void Testall(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  begin_test();
  required(flag) = are_all_done(count, handles);
  *flag ? Waitall(count, handles, statuses) : after_fruitless_poll();
}

void Testany(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  begin_test();
  required(flag) = true;  // also if the request has failed
  *flag = retire_first_done(requests_of(count, handles), handles, index, status);
  if (!*flag) after_fruitless_poll();
}

void Testsome(int count, MPI_Request* handles, int* done_count, int* indices, MPI_Status* statuses) {
  begin_test();
  const bool found = retire_all_done(requests_of(count, handles), handles, done_count, indices, statuses);
  if (!found) after_fruitless_poll();
}

void Request_get_status(MPI_Request handle, int* flag, MPI_Status* status) {
  begin_test();
  const mpi::Request* request = request_of(handle);
  required(flag) = !is_pending(request);
  if (!*flag) return after_fruitless_poll();
  if (!request) return Wait(&handle, status);
  if (!request->generalized) store(request->status, status);
  const int code = request->generalized ? query_generalized(*request, status) : MPI_SUCCESS;
  if (const Failure failure = failure_of(*request, code)) throw mpi::Error(*failure);
}

void Cancel(const MPI_Request* handle) {
  mpi::Request* request = request_of(required(handle));
  if (!request) raise(ErrorClass::Request, "there is no active request to cancel");
  request->generalized ? raise_if_failed(cancel_generalized(*request)) : mpi::cancel(job(), *request);
}

void Request_free(MPI_Request* handle) {
  if (required(handle) == MPI_REQUEST_NULL) raise_bad_handle(HandleKind::Request, *handle);
  mpi::Request* request = request_of(*handle);
  if (is_persistent(*handle)) free_persistent_request(persistent_request_of(*handle));
  *handle = MPI_REQUEST_NULL;
  if (is_pending(request)) request->abandoned = true;
  if (!is_done(request)) return;
  const int code = request->generalized ? free_generalized(*request) : MPI_SUCCESS;
  mpi::release(*request);
  raise_if_failed(code);
}

}  // namespace
}  // namespace emu::shim

#include "preload/bindings/mpi/completion.exports.inc"
