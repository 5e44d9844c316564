#include "libemu/mpi/p2p/background.h"

#include <unordered_map>

#include "libemu/base/pool.h"
#include "libemu/engine/stacks.h"

namespace emu::mpi {
namespace {

// Room for a user's reduction, which runs here.
constexpr std::size_t kStackBytes = std::size_t{1} << 20;
constexpr std::size_t kStacksPerBatch = 256;

struct Worker : Actor {
  Job* job = nullptr;
  Request* request = nullptr;
  std::function<Status()> work;
};

Pool<Worker>& workers = *new Pool<Worker>;
auto& failures = *new std::unordered_map<const Request*, Error>;

std::span<std::byte> new_stack() {
  static Stacks* batch = nullptr;
  static std::size_t taken = 0;
  if (taken % kStacksPerBatch == 0) batch = new Stacks(kStacksPerBatch, kStackBytes);
  return (*batch)[taken++ % kStacksPerBatch];
}

void run_worker(Fiber& fiber) {
  auto& worker = static_cast<Worker&>(fiber);
  try {
    worker.request->status = worker.work();
  } catch (Error& error) {
    fail_in_background(*worker.request, std::move(error));
  }
  worker.work = nullptr;
  if (worker.is_helper) {
    Seconds& helped_until = worker.job->current().main.helped_until;
    helped_until = std::max(helped_until, worker.clock);
  }
  // A request counts as done from the moment it is marked, so that must not be ahead of time.
  worker.job->engine.suspend_until(worker.clock);
  // The program's reduction may have read the clock, and the next rank to use this worker must not inherit
  // that.
  if (worker.polling) worker.job->stir(worker.owner);
  worker.job->helpers -= worker.is_helper;
  if (worker.job->causes) worker.job->causes->completes(*worker.request);
  complete(*worker.job, *worker.request);
}

}  // namespace

Request& run_in_background(Job& job, std::function<Status()> work, Driver driver) {
  Request& request = make_request(job.engine.current()->owner);
  complete_in_background(job, request, std::move(work), driver);
  return request;
}

void complete_in_background(Job& job, Request& request, std::function<Status()> work, Driver driver) {
  Worker& worker = workers.acquire();
  if (worker.stack.empty()) worker.stack = new_stack();
  worker.job = &job;
  worker.owner = job.engine.current()->owner;
  worker.clock = job.clock();
  worker.last_call = job.actor().last_call;
  worker.request = &request;
  worker.work = std::move(work);
  worker.body = run_worker;
  worker.on_finish = [](Fiber& fiber) { workers.release(static_cast<Worker&>(fiber)); };
  worker.is_helper = driver == Driver::Library && job.platform.calls.progress != Progress::InBackground;
  job.helpers += worker.is_helper;
  job.spawn(worker, worker.stack);
  // Its first steps are part of this call.
  if (worker.is_helper) job.make_progress();
}

void fail_in_background(Request& request, Error error) {
  request.status.error = error.kind;
  request.status.failed_in_background = true;
  failures.insert_or_assign(&request, std::move(error));
}

const Error& failure_in_background(const Request& request) { return failures.at(&request); }

}  // namespace emu::mpi
