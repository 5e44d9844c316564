#include "libemu/mpi/p2p/request.h"

#include <algorithm>

#include "libemu/base/pool.h"

namespace emu::mpi {
namespace {

Pool<Request>& pool = *new Pool<Request>;

}  // namespace

Request& make_request(int owner) {
  Request& request = pool.acquire();
  request.status = {};
  request.waiter = nullptr;
  request.overhead = 0;
  request.owner = owner;
  request.live = true;
  request.done = request.abandoned = request.generalized = false;
  return request;
}

void release(Request& request) {
  request.live = false;
  request.type = nullptr;
  request.comm = nullptr;
  request.failure = nullptr;
  pool.release(request);
}

Request* find_request(std::uint32_t index, bool even_abandoned) {
  Request* request = pool.find(index);
  return request && request->live && (even_abandoned || !request->abandoned) ? request : nullptr;
}

void wait_for_any(Job& job, std::span<Request* const> requests) {
  const auto set_waiter = [&](Fiber* waiter) {
    for (Request* request : requests)
      if (request) request->waiter = waiter;
  };
  // Which ones are done depends on the time of asking.
  job.engine.catch_up();
  while (std::ranges::none_of(requests, [](const Request* request) { return request && request->done; })) {
    set_waiter(job.engine.current());
    job.engine.suspend();
    set_waiter(nullptr);
  }
}

}  // namespace emu::mpi
