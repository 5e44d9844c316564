// An operation in progress, and the ways to wait for it.
#pragma once

#include <cstdint>

#include "libemu/base/pool.h"
#include "libemu/mpi/datatype/buffer.h"
#include "libemu/mpi/error.h"
#include "libemu/mpi/job.h"

namespace emu::mpi {

struct Status {
  Bytes size = 0;
  int source = kAnySource;
  int tag = kAnyTag;
  ErrorClass error = ErrorClass::None;
  bool cancelled = false;
  bool failed_in_background = false;  // then failure_in_background() has the error
  // For truncation_in(). The details themselves would not fit a request's first cache line.
  std::uint32_t truncation = 0;
};

struct alignas(64) Request {
  // What completion and waiting touch comes first, within one cache line.
  Status status;  // until it is matched: the peer and the tag that it names
  Fiber* waiter = nullptr;
  Seconds overhead = 0;  // paid by whoever finds it done
  std::uint32_t pool_index = 0;
  int owner = 0;  // world rank
  bool live = false;
  bool done = false;
  bool abandoned = false;        // nobody will wait for it, so it is released on completion
  bool generalized : 1 = false;  // the program completes it
  bool is_in_set : 1 = false;    // a RequestSet
  bool has_cause : 1 = false;    // for the job's CauseObserver
  int bindings_object = 0;
  Request* next = nullptr;

  Buffer buffer;
  Seconds posted = 0;
  // A rendezvous that is announced after this time needs the rank to come back into the library.
  Seconds attended_until = kInfinity;
  Ref<Datatype> type;  // the program may free both while the operation is pending
  Ref<Comm> comm;
};
static_assert(sizeof(Request) == 128, "a request should fill two cache lines");

extern Pool<Request>& request_pool;

inline Request& make_request(int owner) {
  Request& request = request_pool.acquire();
  request.status = {};
  request.waiter = nullptr;
  request.overhead = 0;
  request.owner = owner;
  request.live = true;
  request.done = request.abandoned = request.generalized = request.has_cause = false;
  return request;
}

// For a request that is in a set. The second returns the fiber that waits for that, if any.
void leave_set(Request& request);
Fiber* note_done_in_set(Request& request);

[[gnu::always_inline]] inline void release(Request& request) {
  if (request.is_in_set) [[unlikely]]
    leave_set(request);
  request.live = false;
  if (request.type) request.type = nullptr;
  if (request.comm) request.comm = nullptr;
  request_pool.release(request);
}

// Null unless this is the index of a live request.
inline Request* find_request(std::uint32_t index, bool even_abandoned = false) {
  Request* request = request_pool.find(index);
  return request && request->live && (even_abandoned || !request->abandoned) ? request : nullptr;
}

[[gnu::always_inline]] inline void complete(Job& job, Request& request) {
  request.done = true;
  Fiber* waiter = request.is_in_set ? note_done_in_set(request) : request.waiter;
  if (waiter)
    job.engine.wake(*waiter);
  else if (request.abandoned)
    release(request);
  else
    job.stir(request.owner);
}

// Blocks until it is done, and pays its overhead. The caller releases it.
inline void wait(Job& job, Request& request) {
  while (!request.done) {
    request.waiter = job.engine.current();
    job.await();
  }
  if (request.has_cause) [[unlikely]]
    job.causes->finished(request);
  if (request.overhead != 0) job.engine.advance(std::exchange(request.overhead, 0));
}

// Waits, releases, and returns the status.
inline Status finish(Job& job, Request& request) {
  wait(job, request);
  const Status status = request.status;
  release(request);
  return status;
}

}  // namespace emu::mpi
