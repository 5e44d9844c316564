#include "libemu/mpi/p2p/request.h"

#include <algorithm>

namespace emu::mpi {

Pool<Request>& request_pool = *new Pool<Request>;

void wait_for_any(Job& job, std::span<Request* const> requests) {
  const auto set_waiter = [&](Fiber* waiter) {
    for (Request* request : requests)
      if (request) request->waiter = waiter;
  };
  // Which ones are done depends on the time of asking.
  job.make_progress();
  while (std::ranges::none_of(requests, [](const Request* request) { return request && request->done; })) {
    set_waiter(job.engine.current());
    job.await();
    set_waiter(nullptr);
  }
}

}  // namespace emu::mpi
