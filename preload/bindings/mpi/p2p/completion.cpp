// Waiting for requests, testing, cancelling and freeing them.
#include <algorithm>
#include <optional>
#include <vector>

#include "libemu/mpi/p2p/background.h"
#include "preload/bindings/mpi/errors.h"
#include "preload/bindings/mpi/p2p/generalized.h"
#include "preload/bindings/mpi/p2p/request_arrays.h"
#include "preload/bindings/mpi/polls.h"
#include "preload/core/per_rank.h"

namespace emu::shim {
namespace {

using Failure = std::unique_ptr<mpi::Error>;

bool is_done(const mpi::Request* request) { return request && request->done; }
bool is_pending(const mpi::Request* request) { return request && !request->done; }

[[gnu::noinline]] Failure failure_of(const mpi::Request& request, int code) {
  if (code == kSuccess && request.status.error == ErrorClass::None) return nullptr;
  auto failure =
      std::make_unique<mpi::Error>(code != kSuccess                      ? callback_error(code)
                                   : request.status.failed_in_background ? mpi::failure_in_background(request)
                                                                         : error_in(request.status));
  failure->bindings_object = request.bindings_object;
  return failure;
}

[[gnu::noinline]] int query_into(StatusView auto status, const mpi::Request& generalized) {
  store({}, status);
  return query_generalized(generalized, status.address());
}

// Waits, fills the status, and leaves the handle null or inactive.
[[gnu::always_inline]] inline Failure retire(RequestHandle& handle, StatusView auto status) {
  mpi::Request* request = request_of(handle);
  if (!request) {
    store({}, status);
    if (!status.ignored()) status.set_error(kSuccess);
    return nullptr;
  }
  mpi::wait(job(), *request);
  job().stir(current_rank());
  int code = kSuccess;
  if (request->generalized) [[unlikely]] {
    code = query_into(status, *request);
    if (const int freeing = free_generalized(*request); code == kSuccess) code = freeing;
  } else {
    store(request->status, status);
  }
  Failure failure =
      code != kSuccess || request->status.error != ErrorClass::None ? failure_of(*request, code) : nullptr;
  mpi::release(*request);
  if (is_persistent(handle))
    persistent_request_of(handle).active = nullptr;
  else
    handle = kRequestNull;
  return failure;
}

// Fills the status of a request that is not pending, and leaves the request as it is.
Failure inspect(RequestHandle handle, StatusView auto status) {
  const mpi::Request* request = request_of(handle);
  if (!request) return retire(handle, status);
  if (!request->generalized) store(request->status, status);
  return failure_of(*request, request->generalized ? query_into(status, *request) : kSuccess);
}

// For calls on several requests: `fill(i)` deals with the one whose status goes to position i.
template <typename Fill>
[[gnu::always_inline]] inline void fill_each(int count, StatusView auto statuses, Fill fill) {
  Failure first;
  for (int i = 0; i < count; ++i) {
    Failure failure = fill(i);
    if (!statuses.ignored()) statuses[i].set_error(failure ? error_code(*failure) : kSuccess);
    if (!first) first = std::move(failure);
  }
  if (first) throw mpi::Error{ErrorClass::InStatus, first->message, 0, first->bindings_object};
}

// `handle_at(i)` is the variable of the one whose status goes to position i.
template <typename HandleAt>
void retire_each(int count, HandleAt handle_at, StatusView auto statuses) {
  fill_each(count, statuses, [&](int i) { return retire(*handle_at(i).get(), statuses[i]); });
}

void Wait(RequestHandle* handle, StatusView auto status) {
  if (const Failure failure = retire(required(handle), status)) throw mpi::Error(*failure);
}

void Waitall(int count, ArrayView auto handles, StatusView auto statuses) {
  retire_each(
      static_cast<int>(checked_count(count)), [&](int i) { return required(handles).variable_at(i); },
      statuses);
}

// Looks at an array once, and leaves its requests to any thread that waits for them.
template <typename Handles>
struct Glance {
  int next_done(int from = 0) const {
    for (int place = from; place < count; ++place)
      if (is_done(request_of(required(handles)[place]))) return place;
    return mpi::RequestSet::kNone;
  }
  bool has_pending() const {
    for (int place = 0; place < count; ++place)
      if (is_pending(request_of(handles[place]))) return true;
    return false;
  }

  Count count;
  Handles handles;
};

auto glance_at(int count, ArrayView auto handles) {
  return Glance<decltype(handles)>{checked_count(count), handles};
}

// These four are false if some requests are pending and none is done.
bool find_first_done(const auto& requests, int* index) {
  const int place = requests.next_done();
  required(index) = place == mpi::RequestSet::kNone ? kUndefined : place;
  return place != mpi::RequestSet::kNone || !requests.has_pending();
}

bool find_all_done(const auto& requests, int* count, int* indices) {
  required(count) = 0;
  for (int place = requests.next_done(); place != mpi::RequestSet::kNone;
       place = requests.next_done(place + 1))
    (&required(indices))[(*count)++] = place;
  if (*count == 0 && !requests.has_pending()) *count = kUndefined;
  return *count != 0;
}

bool retire_first_done(const RequestArray& requests, ArrayView auto handles, int* index,
                       StatusView auto status) {
  if (!find_first_done(*requests, index)) return false;
  RequestHandle none = kRequestNull;
  Wait(*index != kUndefined ? handles.variable_at(*index).get() : &none, status);
  return true;
}

bool retire_all_done(const RequestArray& requests, ArrayView auto handles, int* count, int* indices,
                     StatusView auto statuses) {
  if (!find_all_done(*requests, count, indices)) return false;
  retire_each(
      *count, [&](int i) { return handles.variable_at(indices[i]); }, statuses);
  return true;
}

const RequestArray& with_one_done(const RequestArray& requests) {
  if (requests->has_pending()) requests->wait_for_any(job());
  return requests;
}

void Waitany(int count, ArrayView auto handles, int* index, StatusView auto status) {
  retire_first_done(with_one_done({count, handles}), handles, index, status);
}

void Waitsome(int count, ArrayView auto handles, int* done_count, int* indices, StatusView auto statuses) {
  retire_all_done(with_one_done({count, handles}), handles, done_count, indices, statuses);
}

void begin_test() { job().before_poll(platform().calls.test); }

void Test(RequestHandle* handle, int* flag, StatusView auto status) {
  begin_test();
  required(flag) = !is_pending(request_of(required(handle)));
  *flag ? Wait(handle, status) : after_fruitless_poll();
}

// Starts where the rank last found one pending, or a loop of tests would read the done ones again and again.
bool are_all_done(int count, ArrayView auto handles) {
  static PerRank<int> last_pending;
  int& index = *last_pending;
  for (Count left = checked_count(count); left > 0; --left, ++index) {
    if (index >= count) index = 0;
    if (is_pending(request_of(required(handles)[index]))) return false;
  }
  return true;
}

void Testall(int count, ArrayView auto handles, int* flag, StatusView auto statuses) {
  begin_test();
  required(flag) = are_all_done(count, handles);
  *flag ? Waitall(count, handles, statuses) : after_fruitless_poll();
}

void Testany(int count, ArrayView auto handles, int* index, int* flag, StatusView auto status) {
  begin_test();
  required(flag) = true;  // also if the request has failed
  *flag = retire_first_done({count, handles}, handles, index, status);
  if (!*flag) after_fruitless_poll();
}

void Testsome(int count, ArrayView auto handles, int* done_count, int* indices, StatusView auto statuses) {
  begin_test();
  const bool found = retire_all_done({count, handles}, handles, done_count, indices, statuses);
  if (!found) after_fruitless_poll();
}

void Request_get_status(RequestHandle handle, int* flag, StatusView auto status) {
  begin_test();
  required(flag) = !is_pending(request_of(handle));
  if (!*flag) return after_fruitless_poll();
  if (const Failure failure = inspect(handle, status)) throw mpi::Error(*failure);
}

void Request_get_status_all(int count, ArrayView auto handles, int* flag, StatusView auto statuses) {
  begin_test();
  required(flag) = are_all_done(count, handles);
  if (!*flag) return after_fruitless_poll();
  fill_each(count, statuses, [&](int i) { return inspect(handles[i], statuses[i]); });
}

void Request_get_status_any(int count, ArrayView auto handles, int* index, int* flag,
                            StatusView auto status) {
  begin_test();
  required(flag) = find_first_done(glance_at(count, handles), index);
  if (!*flag) return after_fruitless_poll();
  if (const Failure failure = inspect(*index == kUndefined ? kRequestNull : handles[*index], status))
    throw mpi::Error(*failure);
}

void Request_get_status_some(int count, ArrayView auto handles, int* done_count, int* indices,
                             StatusView auto statuses) {
  begin_test();
  if (!find_all_done(glance_at(count, handles), done_count, indices)) return after_fruitless_poll();
  fill_each(*done_count, statuses, [&](int i) { return inspect(handles[indices[i]], statuses[i]); });
}

void Cancel(const RequestHandle* handle) {
  mpi::Request* request = request_of(required(handle));
  if (!request) raise(ErrorClass::Request, "there is no active request to cancel");
  request->generalized ? raise_if_failed(cancel_generalized(*request)) : mpi::cancel(job(), *request);
}

void Request_free(RequestHandle* handle) {
  if (required(handle) == kRequestNull) raise_bad_handle(HandleKind::Request, *handle);
  mpi::Request* request = request_of(*handle);
  if (is_persistent(*handle)) free_persistent_request(persistent_request_of(*handle));
  *handle = kRequestNull;
  if (is_pending(request)) request->abandoned = true;
  if (!is_done(request)) return;
  const int code = request->generalized ? free_generalized(*request) : kSuccess;
  mpi::release(*request);
  raise_if_failed(code);
}

}  // namespace
}  // namespace emu::shim
