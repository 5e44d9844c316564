// When transfers and non-blocking collectives advance. A rendezvous of 1,000 bytes takes 3 s here.
#include "libemu/mpi/coll/collectives.h"
#include "libemu/mpi/p2p/background.h"
#include "tests/libemu/small_job.h"

using namespace emu;
using namespace emu::mpi;

namespace {

constexpr Call kReturnsAtOnce{"", Call::Kind::Nonblocking};
using Times = std::vector<Seconds>;

Platform with_progress(Progress progress, int hosts = 2) {
  Platform platform = round_figures(hosts);
  platform.calls.progress = progress;
  platform.calls.test = 0;
  return platform;
}

// Each end starts its half, works for so long, and waits. The receiver may test once on the way.
Times rendezvous(Progress progress, Seconds senders_work, Seconds receivers_work,
                 Seconds test_at = kInfinity) {
  return run_job(with_progress(progress), [&](Comm& world) {
    Job& job = world.job();
    job.actor().last_call = &kReturnsAtOnce;
    const Address peer{world, 1 - world.rank, 0};
    Request& request =
        world.rank == 0 ? start_send(peer, hollow_buffer(1000)) : start_receive(peer, hollow_buffer(1000));
    if (world.rank == 1 && test_at != kInfinity) {
      job.perform({test_at});
      job.before_poll(0);
    }
    job.perform({(world.rank == 0 ? senders_work : receivers_work) - job.clock()});
    finish(job, request);
  });
}

// A barrier of two rounds of rendezvous, 2 s each, and then 1 s of arithmetic; around 10 s of work.
Seconds collective_around_work(Progress progress, Seconds test_at = kInfinity) {
  return run_job(with_progress(progress, 4), [&](Comm& world) {
    Job& job = world.job();
    Request& request = run_in_background(job, [&] {
      Collective call(world);
      barrier_dissemination(call);
      job.perform({1});
      return Status();
    });
    if (test_at != kInfinity) {
      job.perform({test_at});
      job.before_poll(0);
    }
    job.perform({10 - (test_at == kInfinity ? 0 : test_at)});
    finish(job, request);
  })[0];
}

}  // namespace

TEST_CASE("a rendezvous waits for its receiver to come back into the library") {
  CHECK(rendezvous(Progress::InCalls, 0, 10) == Times{13, 13});
  CHECK(rendezvous(Progress::InCalls, 0, 10, 4) == Times{7, 10});
  CHECK(rendezvous(Progress::InCalls, 0, 10, 1) == Times{13, 13});  // the envelope takes 2 s
  CHECK(rendezvous(Progress::InCalls, 10, 0) == Times{10, 3});
}

TEST_CASE("a platform may need both ends, or neither") {
  CHECK(rendezvous(Progress::InCallsAtBothEnds, 10, 0) == Times{13, 13});
  CHECK(rendezvous(Progress::InCallsAtBothEnds, 5, 10, 4) == Times{8, 10});
  CHECK(rendezvous(Progress::InBackground, 10, 10) == Times{10, 10});
}

TEST_CASE("a non-blocking collective takes its steps, and the rank's time, inside calls") {
  CHECK(collective_around_work(Progress::InBackground) == 10);
  CHECK(collective_around_work(Progress::InCalls) == 10 + 2 + 2 + 1);
  CHECK(collective_around_work(Progress::InCalls, 1) == 10 + 2 + 2 + 1);
  CHECK(collective_around_work(Progress::InCalls, 3) == 10 + 2 + 1);
}
