// Packets, and what the flows have taken from them. A packet takes a quarter of a second on a cable. A buffer
// holds two, and its cable two more.
#include <memory>

#include "libemu/platform/topology_specs.h"
#include "tests/libemu/transfers.h"
#include "tests/support/catch.h"

using namespace emu;
using namespace emu::transfers;

namespace {

Platform as_flows(Platform platform) {
  platform.network.packets = {.size = 25, .buffer = 50};
  return platform;
}

Platform in_packets(const Platform& flows) {
  Platform platform = as_flows(flows);
  platform.network.packets.are_simulated = true;
  return platform;
}

Platform two_cabinets(int first, int second, BytesPerSecond uplink = 100) {
  return cluster(first + second,
                 std::make_shared<const CabinetsSpec>(CabinetsSpec{{{{first, second}, {uplink, 0.5}}}}));
}

// Of the last of these, once the queues have filled: how much longer it takes with 1,000 bytes more.
BytesPerSecond steady_rate(const Platform& platform, std::vector<Send> sends) {
  const Seconds shorter = run(platform, sends).arrivals.back();
  sends.back().payload += 1000;
  return 1000 / (run(platform, sends).arrivals.back() - shorter);
}

constexpr Bytes kEndless = 100'000;

}  // namespace

TEST_CASE("packets cut through, so one message pays for its bytes once") {
  check_arrivals(in_packets(cluster(2)), {{0, 1, 1010}}, {1 + 10.1});
  check_arrivals(in_packets(cluster(2)), {{0, 1, 0, 3}}, {3 + 1});
  check_arrivals(in_packets(two_cabinets(1, 1)), {{0, 1, 1000}}, {2 + 10});
  check_arrivals(in_packets(two_cabinets(1, 1, 50)), {{0, 1, 1000}}, {2 + 20});
  CHECK(run(in_packets(two_cabinets(1, 1)), {{0, 1, 1010}}).packets.hops == 4 * 41);
}

TEST_CASE("packets keep a segment's delay and factors") {
  for (const double factor : {0.5, 3.0}) {
    Platform platform = in_packets(cluster(2));
    platform.network.remote.segments = {{.latency_factor = factor, .delay = 7, .bandwidth_factor = 0.5}};
    check_arrivals(platform, {{0, 1, 1000}}, {7 + factor + 20});
  }
}

TEST_CASE("two messages take a shared cable in turns of one packet") {
  check_arrivals(in_packets(cluster(3)), {{0, 2, 1000}, {1, 2, 1000}}, {1 + 20 - 0.25, 1 + 20});
  CHECK(std::ranges::max(run(in_packets(cluster(3)), {{0, 1, 1000}, {0, 2, 1000}}).arrivals) == 1 + 20);
}

TEST_CASE("a limiter paces packets") {
  Platform platform = in_packets(cluster(2));
  platform.network.host_limiter = 50;
  check_arrivals(platform, {{0, 1, 1000}}, {1 + 20});
  CHECK(std::abs(steady_rate(platform, {{1, 0, kEndless}, {0, 1, 1000}}) - 25) < 0.1);
}

TEST_CASE("a full buffer holds up packets that are bound elsewhere") {
  // Host 2 hears from four ports, so host 0's packets leave the uplink's buffer at 25 B/s. Those of host 1
  // take turns with them for that buffer. As a flow, it would get the other 75 B/s.
  const std::vector<Send> sends{
      {0, 2, kEndless}, {3, 2, kEndless}, {4, 2, kEndless}, {5, 2, kEndless}, {1, 6, 1000}};
  CHECK(std::abs(steady_rate(in_packets(two_cabinets(2, 5)), sends) - 25) < 1e-9);
  CHECK(std::abs(steady_rate(as_flows(two_cabinets(2, 5)), sends) - 75) < 1e-9);
}

TEST_CASE("a switch is fair to its ports, and not to the messages behind them") {
  const std::vector<Send> sends{{0, 2, kEndless}, {1, 2, kEndless}, {3, 2, 1000}};
  CHECK(std::abs(steady_rate(in_packets(two_cabinets(2, 2)), sends) - 50) < 1e-9);
}

TEST_CASE("adaptive routing spreads one message over the cables") {
  DragonflySpec spec{.groups = 5, .hosts_per_router = 4, .global_ports = 4};
  const std::vector<Send> sends{{0, 4, 10'000}, {1, 5, 10'000}, {2, 6, 10'000}, {3, 7, 10'000}};
  const auto last_arrival = [&](DragonflySpec::Routing routing) {
    spec.routing = routing;
    return std::ranges::max(
        run(in_packets(cluster(20, std::make_shared<const DragonflySpec>(spec))), sends).arrivals);
  };
  CHECK(last_arrival(DragonflySpec::Routing::Minimal) == 1.5 + 400);
  // A fifth of the detours are none, and the others have three ways: at best 100 s, and 200 s on two of them.
  CHECK(last_arrival(DragonflySpec::Routing::Ugal) < 200);
}

TEST_CASE("a short flow waits for the queues of long ones") {
  for (const int slots : {1, 2}) {  // flow by flow, then in bundles
    Platform flows = as_flows(cluster(4));
    flows.slots_per_host = slots;
    const auto time_from = [&](const Platform& platform, HostId host, Bytes size = 1) {
      return run(platform, {{0, 3, kEndless}, {1, 3, kEndless}, {host, 3, size, 20}}).arrivals.back() - 20;
    };
    // From a third port: the rest of a packet, and one of each other port. Then its byte at a third of the
    // rate.
    CHECK(std::abs(time_from(flows, 2) - (1 + 0.125 + 0.5 + 0.03)) < 1e-9);
    // Behind a long one: a packet of that at 50 B/s and a quarter at 100 B/s, and then 75 bytes at 50 B/s.
    CHECK(std::abs(time_from(flows, 0) - (1 + 0.5 + 0.0625 + 1.5 + 0.03)) < 1e-9);
    for (const HostId host : {0, 2}) {
      CHECK(std::abs(time_from(flows, host) - time_from(in_packets(flows), host)) < 0.5);
      CHECK(time_from(flows, host, 0) > 1.5);
    }
    flows.network.packets.buffer = 0;
    CHECK(std::abs(time_from(flows, 0) - (1 + 0.03)) < 1e-9);
  }
}

TEST_CASE("a short flow is not held up beside a long one that nothing holds back") {
  // It waits its turn at its own host, and for half a packet at the switch.
  const Run result = run(as_flows(cluster(2)), {{0, 1, kEndless}, {0, 1, 1, 20}});
  CHECK(std::abs(result.arrivals.back() - (20 + 1 + 0.25 + 0.125 + 0.125 + 0.02)) < 1e-9);
}

TEST_CASE("flows find where a buffer that drops could overflow") {
  Platform platform = cluster(4);
  platform.network.packets = {.size = 25, .buffer = 500, .retransmission_timeout = 10};
  // Of three bursts, two are in the buffer when the last bytes come.
  const auto overflows = [&](Bytes size, Seconds apart) {
    return run(platform, {{0, 3, size}, {1, 3, size, apart}, {2, 3, size, 2 * apart}}).overflow.has_value();
  };
  CHECK(!overflows(240, 0));
  CHECK(overflows(260, 0));
  CHECK(!overflows(1000, 10));
  CHECK(!run(platform, {{0, 3, 5000}, {0, 3, 5000}, {0, 2, 5000}}).overflow);
}

TEST_CASE("a long flow takes several routes where routing adapts") {
  // Four messages want one cable, and there are 998 detours. Only parts can take all of each host's rate.
  const DragonflySpec spec{.columns = 1000, .hosts_per_router = 4, .routing = DragonflySpec::Routing::Ugal};
  Platform platform = as_flows(cluster(4000, std::make_shared<const DragonflySpec>(spec)));
  const std::vector<Send> sends{{0, 4, 8000}, {1, 5, 8000}, {2, 6, 8000}, {3, 7, 8000}};
  CHECK(std::ranges::max(run(platform, sends).arrivals) < 2 + 80 + 1e-9);
  platform.network.packets.buffer = 0;
  CHECK(std::ranges::max(run(platform, sends).arrivals) == 1.5 + 160);
}
