// TCP where buffers drop. A packet takes 1 s on a cable. It is at the switch after 5 s, has arrived after 11
// s and is acknowledged after 21 s.
#include <map>
#include <memory>

#include "libemu/base/random.h"
#include "libemu/platform/topology_specs.h"
#include "tests/libemu/seeds.h"
#include "tests/libemu/transfers.h"
#include "tests/support/catch.h"

using namespace emu;
using namespace emu::transfers;

namespace {

constexpr Bytes kPacket = 100;

Platform lossy(Platform platform, Bytes packets_in_buffer, Seconds timeout = 1000) {
  platform.network.link = {100, 5};
  platform.network.packets = {kPacket, packets_in_buffer * kPacket, timeout, true};
  return platform;
}

// Of the last of the sends. The hosts' slower clocks add a little to it.
void check_end(const Platform& platform, const std::vector<Send>& sends, Seconds arrival, unsigned drops,
               unsigned timeouts) {
  const Run result = run(platform, sends);
  CHECK(result.arrivals.back() == Approx(arrival).epsilon(0).margin(0.01));
  CHECK(result.packets.drops == drops);
  CHECK(result.packets.timeouts == timeouts);
}

}  // namespace

TEST_CASE("slow start sends ten packets, and then two for each that is acknowledged") {
  const Platform platform = lossy(cluster(2), 1);
  check_end(platform, {{1, 0, 0}}, 10, 0, 0);
  check_end(platform, {{1, 0, 10 * kPacket}}, 9 + 11, 0, 0);
  check_end(platform, {{1, 0, 11 * kPacket}}, 21 + 11, 0, 0);
  check_end(platform, {{1, 0, 30 * kPacket}}, 21 + 19 + 11, 0, 0);
  check_end(platform, {{1, 0, 31 * kPacket}}, 2 * 21 + 11, 0, 0);
}

TEST_CASE("a connection keeps its window for the next message") {
  check_end(lossy(cluster(2), 1), {{1, 0, 10 * kPacket}, {1, 0, 11 * kPacket, 100}}, 100 + 10 + 11, 0, 0);
}

TEST_CASE("three repeated acknowledgements mend a loss") {
  // Host 2 takes the place of host 3's third packet. The sixth leaves the switch at 11 s, and is acknowledged
  // at 27 s.
  check_end(lossy(cluster(4), 1), {{1, 0, kPacket}, {2, 0, kPacket, 2.25}, {3, 0, 10 * kPacket, 0.5}},
            27 + 11, 1, 0);
}

TEST_CASE("a loss at the tail costs a timeout, which doubles up to a minute") {
  // A packet takes 1 s as before, but with no latency the round trip is too short to raise the timeout.
  Platform platform = lossy(cluster(4), 1, 20);
  platform.network.link.latency = 0;
  std::vector<Send> sends = {{3, 0, kPacket, 0.5}};
  Seconds attempt = 0;
  unsigned losses = 0;
  for (const Seconds timeout : {20, 40, 60, 60}) {
    sends.insert(sends.begin(), {{1, 0, kPacket, attempt}, {2, 0, kPacket, attempt + 0.25}});
    attempt += timeout;
    ++losses;
    check_end(platform, sends, 0.5 + attempt + 1, losses, losses);
  }
}

TEST_CASE("the timeout is never shorter than the round trip that was measured") {
  check_end(lossy(cluster(2), 1, 1e-9), {{1, 0, 30 * kPacket}}, 21 + 19 + 11, 0, 0);
}

TEST_CASE("a queue that outlasts the timeout does not fill with needless copies") {
  std::vector<Send> sends;
  for (HostId host = 1; host <= 64; ++host) sends.push_back({host, 0, 200 * kPacket});
  const Run result = run(lossy(cluster(65), 100'000, 1), sends);
  CHECK(result.packets.drops == 0);
  CHECK(result.packets.timeouts > 0);
  CHECK(std::ranges::min(result.arrivals) > 0);
  // After a needless timeout NewReno sends its window again, but the timer must not let that multiply.
  CHECK(std::ranges::max(result.arrivals) < 2 * 64 * 200);
}

TEST_CASE("all messages arrive, and those of a connection in order") {
  const seeds tried = seeds_to_try(200);
  for (auto seed = tried.first; seed <= tried.last; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto below = [&](int bound) { return static_cast<int>(random.below(bound)); };
    const int hosts = 3 + below(4);
    const Platform shape = below(2) == 0
                               ? cluster(hosts)
                               : cluster(hosts, std::make_shared<const TorusSpec>(TorusSpec{{hosts}}));
    const Bytes buffer = Bytes{1} << below(8);
    Platform platform = lossy(shape, buffer, std::pow(10, below(9) - 5));
    if (below(4) == 0) platform.network.link.latency = 0;
    std::vector<Send> sends;
    Seconds start = 0;
    for (int count = 1 + below(60); count > 0; --count) {
      const int to = below(1 + below(hosts)), from = (to + 1 + below(hosts - 1)) % hosts;
      start += (0.01 + random.uniform()) * (below(10) == 0 ? 300 : 1);
      sends.push_back({from, to, below(4) == 0 ? 0 : below(1 << below(15)), start});
    }
    const Run result = run(platform, sends);
    std::map<std::pair<HostId, HostId>, Seconds> latest;
    for (std::size_t i = 0; i < sends.size(); ++i) {
      const Send& send = sends[i];
      REQUIRE(result.arrivals[i] >= send.start + static_cast<double>(send.payload) / 100 - 1e-6);
      REQUIRE(result.arrivals[i] >= std::exchange(latest[{send.from, send.to}], result.arrivals[i]));
    }
  }
}

// tests/validation/ns3_incast.py explains the platform. Its program gave the times, for these starts.
TEST_CASE("an incast takes as long as in ns-3, on both sides of the collapse") {
  struct Case {
    Bytes buffer;
    HostId senders;
    Bytes kibibytes;
    Seconds in_ns3;
  };
  const std::vector<Case> cases = {
      {40, 8, 4, 0.000332225},     {40, 4, 256, 0.008862385}, {40, 2, 64, 0.201296738},
      {40, 32, 16, 0.600894049},   {160, 8, 64, 0.004596801}, {160, 8, 1024, 0.069120113},
      {160, 2, 1024, 0.211049252},
  };
  for (const Case& each : cases) {
    CAPTURE(each.buffer, each.senders, each.kibibytes);
    Platform platform = cluster(each.senders + 1);
    platform.network.link = {125e6 * 1460 / 1502, 28.172e-6};
    platform.network.packets = {1460, each.buffer * 1460, 0.2, true};
    std::vector<Send> sends;
    sends.reserve(each.senders);
    for (HostId i = 0; i < each.senders; ++i) sends.push_back({i + 1, 0, 1024 * each.kibibytes, i * 500e-9});
    CHECK(std::ranges::max(run(platform, sends).arrivals) == Approx(each.in_ns3).epsilon(0.1));
  }
}
