// Sends transfers across a small network, and compares their arrivals with those worked out by hand.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "libemu/net/network.h"
#include "tests/support/catch.h"

namespace emu::transfers {

// Cables of 100 B/s and 0.5 s, and a loopback of 1000 B/s and 0.25 s, keep the arithmetic simple.
inline Platform cluster(HostId hosts, const decltype(NetworkSpec::topology)& topology = FlatSpec{}) {
  Platform platform;
  platform.hosts = hosts;
  platform.network.topology = topology;
  platform.network.link = {100, 0.5};
  platform.network.loopback = {1000, 0.25};
  platform.network.remote.segments = {{}};
  platform.network.local.segments = {{}};
  platform.network.batching = 0;
  return platform;
}

struct Send {
  HostId from;
  HostId to;
  Bytes payload;
  Seconds start = 0;
};

struct Run {
  std::vector<Seconds> arrivals;
  std::uint64_t events = 0;
  MaxMin::Counters sharing;
  std::uint64_t batched = 0;
  PacketCounts packets;
  std::optional<Overflow> overflow;
};

inline Run run(const Platform& platform, const std::vector<Send>& sends) {
  struct Message : Transfer {
    const Engine* engine = nullptr;
    Seconds* arrival = nullptr;
  };
  Engine engine;
  Network network(engine, platform);
  std::vector<Message> messages(sends.size());
  std::vector<Seconds> arrivals(sends.size(), -1);
  for (std::size_t i = 0; i < sends.size(); ++i) {
    messages[i].engine = &engine;
    messages[i].arrival = &arrivals[i];
    messages[i].on_arrival = [](Transfer& transfer) {
      auto& message = static_cast<Message&>(transfer);
      *message.arrival = message.engine->now();
    };
    network.start(messages[i], sends[i].from, sends[i].to, sends[i].payload, sends[i].start);
  }
  engine.run();
  return {arrivals,
          engine.counters().events,
          network.sharing_counters(),
          network.batched_transfers(),
          network.packet_counts(),
          network.overflow()};
}

// The largest relative difference.
inline double distance(const std::vector<double>& actual, const std::vector<double>& expected) {
  REQUIRE(actual.size() == expected.size());
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(actual[i] / expected[i] - 1);
    worst = std::max(worst, std::isnan(difference) ? kInfinity : difference);
  }
  return worst;
}

inline void check_arrivals(const Platform& platform, const std::vector<Send>& sends,
                           const std::vector<Seconds>& expected) {
  const std::vector<Seconds> arrivals = run(platform, sends).arrivals;
  CAPTURE(arrivals, expected);
  CHECK(distance(arrivals, expected) < 1e-12);
}

}  // namespace emu::transfers
