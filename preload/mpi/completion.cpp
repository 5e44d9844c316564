// Waiting for requests and testing them.
#include <algorithm>
#include <vector>

#include "preload/mpi/binding.h"
#include "preload/mpi/fingerprint.h"

namespace emu::shim {
namespace {

std::vector<mpi::Request*> requests_of(int count, const MPI_Request* handles) {
  std::vector<mpi::Request*> requests(checked_count(count));
  for (int i = 0; i < count; ++i) requests[i] = request_of((&required(handles))[i]);
  return requests;
}

bool is_done(const mpi::Request* request) { return request && request->done; }
bool is_pending(const mpi::Request* request) { return request && !request->done; }

void Wait(MPI_Request* handle, MPI_Status* status) {
  mpi::Request* request = request_of(required(handle));
  *handle = MPI_REQUEST_NULL;
  report(request ? mpi::finish(job(), *request) : mpi::Status{}, status);
}

void Waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  for (int i = 0; i < checked_count(count); ++i)
    Wait(&handles[i], statuses == MPI_STATUSES_IGNORE ? statuses : &statuses[i]);
}

// False if there are requests and none of them is done.
bool finish_first_done(const std::vector<mpi::Request*>& requests, MPI_Request* handles, int* index,
                       MPI_Status* status) {
  required(index) = MPI_UNDEFINED;
  if (const auto done = std::ranges::find_if(requests, is_done); done != requests.end()) {
    *index = static_cast<int>(done - requests.begin());
    Wait(&handles[*index], status);
    return true;
  }
  if (std::ranges::any_of(requests, is_pending)) return false;
  store({}, status);
  return true;
}

void Waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  const std::vector<mpi::Request*> requests = requests_of(count, handles);
  if (std::ranges::any_of(requests, is_pending)) mpi::wait_for_any(job(), requests);
  finish_first_done(requests, handles, index, status);
}

void Testany(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  job().before_poll(platform().calls.test);
  required(flag) = finish_first_done(requests_of(count, handles), handles, index, status);
  if (!*flag) after_fruitless_poll();
}

void Testall(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  job().before_poll(platform().calls.test);
  required(flag) = std::ranges::none_of(requests_of(count, handles), is_pending);
  *flag ? Waitall(count, handles, statuses) : after_fruitless_poll();
}

void Test(MPI_Request* handle, int* flag, MPI_Status* status) {
  job().before_poll(platform().calls.test);
  required(flag) = !is_pending(request_of(required(handle)));
  *flag ? Wait(handle, status) : after_fruitless_poll();
}

}  // namespace
}  // namespace emu::shim

#include "preload/mpi/completion.exports.inc"
