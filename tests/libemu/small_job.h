// Runs a function on each rank of a job, with no shim around it.
#pragma once

#include <functional>
#include <numeric>

#include "libemu/engine/stacks.h"
#include "libemu/mpi/coll/selection.h"
#include "libemu/mpi/job.h"
#include "tests/support/catch.h"

namespace emu::mpi {

// One switch and one rank to a host. A rendezvous message of n bytes takes 2 + n / 1000 seconds, and local
// work none.
inline Platform round_figures(int hosts) {
  Platform platform;
  platform.hosts = hosts;
  platform.network.link = platform.network.loopback = {1000, 1};
  platform.network.remote.segments = platform.network.local.segments = {{}};
  platform.node.copy_bandwidth = platform.node.reduce_bandwidth = kInfinity;
  return platform;
}

// Returns the time at which each rank ended.
inline std::vector<Seconds> run_job(const Platform& platform,
                                    const std::function<void(Comm& world)>& script) {
  std::vector<HostId> hosts(platform.hosts);
  std::iota(hosts.begin(), hosts.end(), 0);
  static const std::function<void(Comm&)>* running_script;
  static Job* running_job;
  const auto job = std::make_unique<Job>(
      platform, hosts, std::make_shared<Selection>(load_rules(platform.collectives), hosts));
  running_job = job.get();
  running_script = &script;

  const Stacks stacks(hosts.size(), 256 << 10);
  for (int rank = 0; rank < job->size(); ++rank) {
    Actor& actor = job->process(rank).main;
    actor.body = [](Fiber&) { (*running_script)(*running_job->current().world); };
    job->spawn(actor, stacks[rank]);
  }
  REQUIRE(job->engine.run() == Engine::Outcome::Finished);
  std::vector<Seconds> ends(hosts.size());
  for (int rank = 0; rank < job->size(); ++rank) ends[rank] = job->process(rank).main.clock;
  return ends;
}

}  // namespace emu::mpi
