#include "libemu/net/network.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "libemu/base/random.h"
#include "libemu/net/divisor.h"
#include "libemu/net/topology.h"
#include "tests/libemu/naive_sharing.h"
#include "tests/libemu/seeds.h"
#include "tests/libemu/transfers.h"
#include "tests/support/catch.h"

using namespace emu;
using namespace emu::transfers;

namespace {

std::vector<LinkId> links_of(Route& route) {
  std::vector<LinkId> links;
  for (const Hop& hop : route.hops()) links.push_back(hop.link);
  return links;
}

// A node's label has a digit for each level: which parent was taken below the node, which child above it.
using Label = std::vector<int>;
using Cable = std::tuple<int, Label, int, int, bool>;  // lower level, lower node, parent, rank, upwards

// Walks from switch to switch, as D-mod-k is defined.
std::vector<Cable> walk(const FatTreeSpec& tree, int from, int to) {
  const auto label_of = [&](int host) {
    Label label;
    for (const int children : tree.children) {
      label.push_back(host % children);
      host /= children;
    }
    return label;
  };
  const Label destination = label_of(to);
  Label node = label_of(from);
  std::vector<Cable> cables;
  int level = 0;
  for (int rest = to; !std::equal(node.begin() + level, node.end(), destination.begin() + level); ++level) {
    const int parents = tree.parents[level];
    const int port = rest % (parents * tree.cables[level]);
    cables.emplace_back(level, node, port % parents, port / parents, true);
    node[level] = port % parents;
    rest /= parents;
  }
  while (level-- > 0) {
    const int parent = node[level];
    node[level] = destination[level];
    cables.emplace_back(level, node, parent, from % tree.cables[level], false);
  }
  return cables;
}

// And its hosts, which need not fill it.
std::pair<FatTreeSpec, HostId> random_tree(std::uint64_t seed) {
  Random random(seed);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
  FatTreeSpec tree;
  int room = 1;
  for (int levels = up_to(4); levels > 0; --levels) {
    room *= tree.children.emplace_back(up_to(4));
    tree.parents.push_back(up_to(3));
    tree.cables.push_back(up_to(3));
  }
  return {tree, std::min(room, up_to(40))};
}

}  // namespace

TEST_CASE("a payload equal to a threshold takes the next mode and the next segment", "[messages]") {
  Platform platform = cluster(2);
  platform.network.remote = {10, 100, 16, {{.from = 0}, {.from = 50}, {.from = 200}}};
  platform.network.local = {0, 20, 0, {{.from = 0}, {.from = 7}}};
  Engine engine;
  const Network network(engine, platform);

  CHECK(network.mode(0, 1, 9) == SendMode::Asynchronous);
  CHECK(network.mode(0, 1, 10) == SendMode::Detached);
  CHECK(network.mode(0, 1, 99) == SendMode::Detached);
  CHECK(network.mode(0, 1, 100) == SendMode::Rendezvous);
  CHECK(network.mode(1, 1, 0) == SendMode::Detached);
  CHECK(network.mode(1, 1, 20) == SendMode::Rendezvous);

  CHECK(network.segment(0, 1, 0).from == 0);
  CHECK(network.segment(0, 1, 49).from == 0);
  CHECK(network.segment(0, 1, 50).from == 50);
  CHECK(network.segment(0, 1, 199).from == 50);
  CHECK(network.segment(0, 1, Bytes{1} << 40).from == 200);
  CHECK(network.segment(1, 1, 50).from == 7);
}

TEST_CASE("an envelope takes the route's latency times the first segment's factor", "[messages]") {
  Platform platform = cluster(4, FatTreeSpec{{2, 2}, {1, 1}, {1, 1}});
  platform.network.remote.segments = {{.latency_factor = 3}, {.from = 1, .latency_factor = 9}};
  platform.network.local.segments = {{.latency_factor = 2}};
  Engine engine;
  const Network network(engine, platform);
  CHECK(network.envelope_latency(0, 0) == 2 * 0.25);
  CHECK(network.envelope_latency(0, 1) == 3 * 2 * 0.5);
  CHECK(network.envelope_latency(0, 2) == 3 * 4 * 0.5);
}

TEST_CASE("a lone transfer takes its segment's latency and bandwidth, header included", "[messages]") {
  Platform platform = cluster(2);
  platform.network.remote.header = 20;
  platform.network.remote.segments = {{}, {.from = 80, .latency_factor = 3, .bandwidth_factor = 0.5}};
  check_arrivals(platform, {{0, 1, 0}}, {1 + 0.2});
  check_arrivals(platform, {{0, 1, 79}}, {1 + 0.99});
  check_arrivals(platform, {{0, 1, 80, 10}}, {10 + 3 + 2});
}

TEST_CASE("an empty message takes the latency alone and slows nobody", "[messages]") {
  const Run result = run(cluster(2), {{0, 1, 200}, {0, 1, 0, 1}});
  CHECK(result.arrivals == std::vector<Seconds>{3, 2});
  CHECK(result.events == 2);
  CHECK(result.sharing.solves == 0);
}

TEST_CASE("a transfer may start from the arrival of another, even with no latency", "[messages]") {
  struct Ball : Transfer {
    Network* network = nullptr;
    Engine* engine = nullptr;
    int hits = 0;
  };
  Platform platform = cluster(2);
  platform.network.link.latency = 0;
  platform.network.sharing = Sharing::InverseLatency;
  Engine engine;
  Network network(engine, platform);
  Ball ball{{}, &network, &engine};
  ball.on_arrival = [](Transfer& transfer) {
    auto& self = static_cast<Ball&>(transfer);
    if (++self.hits < 10) self.network->start(self, self.hits % 2, 1 - self.hits % 2, 50, self.engine->now());
  };
  network.start(ball, 0, 1, 50, 0);
  engine.run();
  CHECK(engine.now() == 10 * 0.5);
}

TEST_CASE("flows share a link while they overlap, and each direction is a link", "[sharing]") {
  // 100 bytes alone, 100 each in 2 s, then the first one's last 100 alone.
  check_arrivals(cluster(3), {{0, 1, 300}, {0, 2, 100, 1}}, {5, 4});
  check_arrivals(cluster(3), {{1, 0, 300}, {2, 0, 100, 1}}, {5, 4});
  check_arrivals(cluster(2), {{0, 1, 100}, {1, 0, 100}}, {2, 2});
}

TEST_CASE("a flow bottlenecked elsewhere leaves its unused share to the others", "[sharing]") {
  // Four flows into host 0 get 25 B/s each, so host 1 has 75 left for its other one.
  check_arrivals(cluster(6), {{1, 0, 100}, {2, 0, 100}, {3, 0, 100}, {4, 0, 100}, {1, 5, 150}},
                 {5, 5, 5, 5, 3});
}

TEST_CASE("the bandwidth factor scales a flow's share and frees nothing for others", "[sharing]") {
  Platform platform = cluster(3);
  platform.network.remote.segments = {{.bandwidth_factor = 0.5}, {.from = 200}};
  // Both have 50 B/s of the link for 4 s.
  check_arrivals(platform, {{0, 1, 100}, {0, 2, 300}}, {5, 6});
}

TEST_CASE("a limiter caps what a host sends plus what it receives", "[sharing]") {
  Platform platform = cluster(3);
  platform.network.host_limiter = 150;
  check_arrivals(platform, {{0, 1, 150}}, {2.5});
  check_arrivals(platform, {{0, 1, 150}, {1, 0, 150}}, {3, 3});
  // The link is the limit again once the shorter one has ended.
  check_arrivals(platform, {{0, 1, 75}, {2, 0, 175}}, {2, 3});
  platform.network.host_limiter = 50;
  check_arrivals(platform, {{0, 1, 150}}, {4});
}

TEST_CASE("messages within a host use its loopback and nothing else", "[sharing]") {
  Platform platform = cluster(2);
  platform.network.host_limiter = 100;
  platform.network.local.header = 100;
  platform.network.local.segments = {{.latency_factor = 2, .bandwidth_factor = 0.5}};
  const std::vector<Send> sends = {{0, 0, 400}, {0, 0, 400}, {1, 1, 400}, {0, 1, 100}};
  // One core makes the two copies on the first host.
  check_arrivals(platform, sends, {1.5, 2.5, 1.5, 2});
  CHECK(run(platform, sends).sharing.solves == 0);
  platform.network.loopback_shared = true;
  check_arrivals(platform, sends, {2.5, 2.5, 1.5, 2});
}

TEST_CASE("weights favour the flow with the shorter route", "[sharing]") {
  Platform platform = cluster(4, FatTreeSpec{{2, 2}, {1, 1}, {1, 1}});
  // Latencies are 1 s and 2 s, so both flows begin at 2 s.
  const std::vector<Send> sends = {{0, 1, 200, 1}, {0, 2, 200}};
  check_arrivals(platform, sends, {6, 6});
  platform.network.sharing = Sharing::InverseLatency;
  check_arrivals(platform, sends, {5, 6});
}

TEST_CASE("in a two-level tree the destination picks the way up and the source the cable down", "[routes]") {
  const Platform platform = cluster(16, FatTreeSpec{{4, 4}, {1, 2}, {1, 2}});
  check_arrivals(platform, {{0, 3, 100}}, {2});
  check_arrivals(platform, {{0, 4, 100}}, {3});
  // 4 and 8 both leave by port 0; 10 by port 2, the second cable to the same spine.
  check_arrivals(platform, {{0, 4, 100}, {1, 8, 100}}, {4, 4});
  check_arrivals(platform, {{0, 4, 100}, {1, 10, 100}}, {3, 3});
  // 4 and 6 are reached from spine 0, by its first cable if the source is even.
  check_arrivals(platform, {{0, 4, 100}, {8, 6, 100}}, {4, 4});
  check_arrivals(platform, {{0, 4, 100}, {9, 6, 100}}, {3, 3});
  check_arrivals(platform, {{0, 4, 100}, {8, 5, 100}}, {3, 3});
}

TEST_CASE("in a three-level tree a message climbs no higher than it must", "[routes]") {
  Platform platform = cluster(16, FatTreeSpec{{2, 2, 4}, {1, 2, 2}, {1, 1, 1}});
  platform.network.host_limiter = 150;
  check_arrivals(platform, {{0, 1, 100}}, {2});
  check_arrivals(platform, {{0, 2, 100}}, {3});
  check_arrivals(platform, {{0, 15, 100}}, {4});
  // From two leaves of one pod, 4 and 8 take the same top switch, and 10 another.
  check_arrivals(platform, {{0, 4, 100}, {2, 8, 100}}, {5, 5});
  check_arrivals(platform, {{0, 4, 100}, {2, 10, 100}}, {4, 4});
}

TEST_CASE("computed routes cross the same cables as a walk through the switches", "[routes]") {
  std::vector<std::pair<FatTreeSpec, HostId>> trees = {
      {{{5}, {2}, {3}}, 5},
      {{{4, 4}, {1, 2}, {1, 2}}, 16},
      {{{20, 320}, {1, 8}, {1, 2}}, 50},
      {{{3, 4, 3}, {2, 3, 2}, {2, 2, 3}}, 36},
      {{{2, 1, 3, 2, 9}, {1, 2, 1, 3, 2}, {1, 1, 2, 1, 1}}, 29}};
  const seeds range = seeds_to_try(20);
  auto seed = static_cast<std::int64_t>(range.first - trees.size()) - 1;  // those above count as lower seeds
  for (std::uint64_t each = range.first; each <= range.last; ++each) trees.push_back(random_tree(each));
  for (const auto& [tree, hosts] : trees) {
    ++seed;
    MaxMin solver;
    const LinkId first = solver.add_links(3, 1) + 3;
    const auto topology = make_topology(tree, hosts, {100, 0.5}, solver);
    const LinkId end = solver.add_links(0, 1);
    std::map<Cable, LinkId> link_of;
    std::map<LinkId, Cable> cable_of;
    Route route;
    for (int pair = 0; pair < hosts * hosts; ++pair) {
      const HostId from = pair / hosts;
      const HostId to = pair % hosts;
      if (from == to) continue;
      CAPTURE(seed, hosts, from, to);
      const std::vector<Cable> cables = walk(tree, from, to);
      route.clear();
      REQUIRE(topology->route(from, to, route) == 0.5 * cables.size());
      REQUIRE(topology->latency(from, to) == 0.5 * cables.size());
      const std::vector<LinkId> links = links_of(route);
      REQUIRE(links.size() == cables.size());
      for (std::size_t i = 0; i < links.size(); ++i) {
        REQUIRE((links[i] >= first && links[i] < end));
        REQUIRE(link_of.emplace(cables[i], links[i]).first->second == links[i]);
        REQUIRE((cable_of.emplace(links[i], cables[i]).first->second == cables[i]));
      }
    }
  }
}

TEST_CASE("a tree with too many links to number is refused", "[routes]") {
  Engine engine;
  const Platform platform = cluster(4, FatTreeSpec{{2, 2}, {1, 100000}, {1, 100000}});
  CHECK_THROWS_WITH(Network(engine, platform), ContainsSubstring("fewer hosts or cables"));
}

TEST_CASE("division by multiplication is exact up to the largest host number", "[routes]") {
  constexpr std::uint32_t kLargest = INT32_MAX;
  for (const std::uint32_t value : {1U, 2U, 3U, 7U, 20U, 6400U, 1000003U, kLargest}) {
    const std::uint32_t multiple = kLargest / value * value;
    for (const std::uint32_t dividend : {0U, value - 1, value, multiple - 1, multiple, kLargest}) {
      CHECK(Divisor(value).quotient(dividend) == dividend / value);
      CHECK(Divisor(value).remainder(dividend) == dividend % value);
    }
  }
}

TEST_CASE("flows that begin together cost one solve and at most two events each", "[solver]") {
  std::vector<Send> sends;
  for (HostId from = 0; from < 8; ++from)
    for (HostId to = 0; to < 8; ++to)
      if (from != to) sends.push_back({from, to, 100, 0.1});
  const Run result = run(cluster(8), sends);
  CHECK(distance(result.arrivals, std::vector<Seconds>(56, 0.1 + 1 + 7)) < 1e-12);
  CHECK(result.events <= 2 * 56);
  CHECK(result.sharing.flows_settled == 56);
  CHECK(result.sharing.solves == 2);  // the second, as all end, finds nothing to do
}

TEST_CASE("a change does not spread through links that have room", "[solver]") {
  // Each flow has a narrow link of its own, and all cross one wide link.
  MaxMin solver;
  const LinkId wide = solver.add_links(1, 1e6);
  const LinkId narrow = solver.add_links(100, 10);
  std::vector<Flow> flows(101);
  for (LinkId i = 0; i < flows.size(); ++i) {
    flows[i].route.append(wide);
    flows[i].route.append(narrow + i % 100);
  }
  for (int i = 0; i < 100; ++i) solver.add(flows[i]);
  solver.solve();
  const std::uint64_t settled = solver.counters().flows_settled;

  solver.add(flows[100]);
  CHECK(solver.solve().size() == 2);
  CHECK(flows[0].rate() == 5);
  CHECK(flows[100].rate() == 5);
  CHECK(solver.counters().flows_settled == settled + 2);

  solver.remove(flows[50]);
  CHECK_FALSE(solver.needs_solving());
}

TEST_CASE("incremental rates equal those of a full solve, and every change is reported", "[solver]") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    // Round numbers make ties, and the others make long chains of bottlenecks.
    const bool round = seed % 2 == 0;
    const auto draw = [&] { return round ? 1.0 + random.below(2) : std::pow(100, random.uniform()); };
    MaxMin solver;
    std::vector<double> capacities(2 + random.below(40));
    for (double& capacity : capacities) solver.add_links(1, capacity = 1e9 * draw());
    const std::uint64_t longest_route = 1 + random.below(9);

    std::vector<Flow> flows(2 + random.below(60));
    std::map<Flow*, double> reported;  // 0 until the flow has a rate
    for (int step = 0; step < 100; ++step) {
      for (std::uint64_t changes = 1 + random.below(step % 10 == 0 ? 40 : 3); changes > 0; --changes) {
        Flow& flow = flows[random.below(flows.size())];
        if (!reported.contains(&flow)) {
          flow.route.clear();
          for (std::uint64_t hops = 1 + random.below(longest_route); hops > 0; --hops)
            flow.route.append(random.below(capacities.size()));
          flow.weight = seed % 4 < 2 ? 1 : draw();
          reported[&flow] = solver.add(flow) ? flow.rate() : 0;
        } else if (reported[&flow] > 0) {
          solver.remove(flow);
          reported.erase(&flow);
        }
      }
      CAPTURE(seed, step);
      if (solver.needs_solving()) {
        bool changes_are_true = true;
        for (const auto& [flow, old_rate] : solver.solve()) {
          changes_are_true &= reported.at(flow) == old_rate && flow->rate() != old_rate;
          reported[flow] = flow->rate();
        }
        REQUIRE(changes_are_true);
      }
      std::vector<naive::Flow> reference;
      std::vector<double> rates;
      for (const auto& [flow, rate] : reported) {
        reference.push_back({links_of(flow->route), flow->weight});
        rates.push_back(rate);
      }
      REQUIRE(distance(rates, naive::rates(capacities, reference)) < 1e-9);
    }
  }
}

TEST_CASE("finishing times equal those of a naive simulation, and repeat exactly", "[solver]") {
  const FatTreeSpec tree{{3, 2, 3}, {1, 2, 1}, {1, 1, 2}};
  constexpr HostId kHosts = 17;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Random random(seed);
    const bool round = seed % 2 == 0;
    const bool weighted = seed % 4 < 2;
    Platform platform = cluster(kHosts, tree);
    platform.network.host_limiter = 150;
    platform.network.loopback_shared = true;
    platform.network.sharing = weighted ? Sharing::InverseLatency : Sharing::Equal;

    // Limiters come first, then loopbacks, then cables as they are met.
    std::vector<double> capacities(kHosts, 150);
    capacities.resize(2 * kHosts, 1000);
    std::map<Cable, unsigned> link_of;
    std::vector<Send> sends;
    std::vector<naive::Flow> flows;
    for (int i = 0; i < 120; ++i) {
      const unsigned from = random.below(kHosts);
      const unsigned to = random.below(kHosts);
      const Bytes payload = round ? 100 * (1 + random.below(3)) : 1 + random.below(500);
      const Seconds start = round ? random.below(4) : 20 * random.uniform();
      std::vector<unsigned> links = from == to ? std::vector{kHosts + from} : std::vector{from, to};
      Seconds latency = from == to ? 0.25 : 0;
      for (const Cable& cable : walk(tree, from, to)) {
        if (link_of.emplace(cable, capacities.size()).second) capacities.push_back(100);
        links.push_back(link_of[cable]);
        latency += 0.5;
      }
      sends.push_back({static_cast<HostId>(from), static_cast<HostId>(to), payload, start});
      flows.push_back({links, weighted ? 1 / latency : 1, start + latency, static_cast<double>(payload)});
    }
    CAPTURE(seed);
    const Run result = run(platform, sends);
    REQUIRE(distance(result.arrivals, naive::finishing_times(capacities, flows)) < 1e-9);
    REQUIRE(result.events <= 2 * sends.size());
    REQUIRE(run(platform, sends).arrivals == result.arrivals);

    // Bundles change the work and not the times, and neither do batches of one change.
    platform.slots_per_host = 2;
    REQUIRE(distance(run(platform, sends).arrivals, result.arrivals) < 1e-9);
    platform.network.batching = 1e-12;
    REQUIRE(distance(run(platform, sends).arrivals, result.arrivals) < 1e-7);
  }
}

TEST_CASE("transfers between the same two hosts cost one rate each, however many they are", "[solver]") {
  Platform platform = cluster(3);
  platform.slots_per_host = 100;
  std::vector<Send> sends;
  std::vector<naive::Flow> flows;
  for (int i = 0; i < 200; ++i) {
    sends.push_back({i % 2, 2, 1000 + 7 * i, 0.01 * i});
    flows.push_back({{0}, 1, 1 + 0.01 * i, 1000.0 + 7 * i});
  }
  const Run result = run(platform, sends);
  CHECK(distance(result.arrivals, naive::finishing_times({100}, flows)) < 1e-9);
  // Each start and each end changes the two bundles, and nothing else.
  CHECK(result.sharing.rates_changed <= 2 * 2 * sends.size());
}

TEST_CASE("hundreds of flows into one host cost a few rates each", "[solver]") {
  constexpr int kSenders = 600;
  std::vector<Send> sends;
  std::vector<naive::Flow> flows;
  for (int i = 0; i < kSenders; ++i) {
    sends.push_back({1 + i, 0, 1000 + 7 * i, 0.01 * i});
    flows.push_back({{0}, 1, 1 + 0.01 * i, 1000.0 + 7 * i});
  }
  const Run result = run(cluster(1 + kSenders), sends);
  CHECK(distance(result.arrivals, naive::finishing_times({100}, flows)) < 1e-9);
  // Until a funnel forms, each of 128 flows changes the rates of those before it.
  CHECK(result.sharing.rates_changed <= 128 * 128 / 2 + 5 * kSenders);
}

TEST_CASE("flows leave and rejoin a funnel without a change to their times", "[solver]") {
  constexpr HostId kHosts = 400;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Platform platform =
        seed % 3 == 0 ? cluster(kHosts, FatTreeSpec{{200, 2}, {1, 100}, {1, 1}}) : cluster(kHosts);
    if (seed % 2 == 0) platform.network.sharing = Sharing::InverseLatency;
    Random random(seed);
    const auto other_host = [&] { return static_cast<HostId>(1 + random.below(kHosts - 1)); };
    // Round figures make many flows begin and end at the same instant.
    const auto draw = [&](int bound) {
      return seed < 6 ? bound * random.uniform() : bound / 4.0 * random.below(4);
    };
    std::vector<Send> sends;
    for (HostId host = 1; host < kHosts; ++host) {
      sends.push_back({host, 0, 100 + static_cast<Bytes>(draw(400)), draw(200)});
      sends.push_back({0, host, 100 + static_cast<Bytes>(draw(400)), draw(200)});
      const HostId from = other_host();
      if (from != host) sends.push_back({from, host, 100 + static_cast<Bytes>(draw(2000)), draw(1500)});
    }
    const Run funnelled = run(platform, sends);
    platform.slots_per_host = 2;  // bundles have no funnels
    const Run bundled = run(platform, sends);
    CHECK(distance(funnelled.arrivals, bundled.arrivals) < 1e-9);
    CHECK(funnelled.sharing.rates_changed < bundled.sharing.rates_changed);
  }
}

TEST_CASE("batched sharing stays within its lag of the exact times", "[solver]") {
  Platform platform = cluster(64, FatTreeSpec{{8, 8}, {1, 2}, {1, 1}});
  Random random(1);
  std::vector<Send> sends;
  sends.reserve(2000);
  for (int i = 0; i < 2000; ++i) {
    sends.push_back({static_cast<HostId>(random.below(64)), static_cast<HostId>(random.below(64)),
                     static_cast<Bytes>(1000 + random.below(9000)), 2000 * random.uniform()});
  }
  const std::vector<Seconds> exact = run(platform, sends).arrivals;
  platform.network.batching = 0.02;
  const std::vector<Seconds> batched = run(platform, sends).arrivals;
  CHECK(batched != exact);
  // The lag is a fraction of the mean duration, so a short transfer may be further off than the mean.
  double durations = 0;
  double errors = 0;
  for (std::size_t i = 0; i < sends.size(); ++i) {
    durations += exact[i] - sends[i].start;
    errors += std::abs(batched[i] - exact[i]);
  }
  CAPTURE(errors / durations);
  CHECK(errors < 0.02 * durations);
  CHECK(std::abs(std::ranges::max(batched) / std::ranges::max(exact) - 1) < 0.02);
}

TEST_CASE("a flow that meets no other costs one event", "[solver]") {
  const Run result = run(cluster(4), {{0, 1, 100}, {2, 3, 300}});
  CHECK(result.arrivals == std::vector<Seconds>{2, 4});
  CHECK(result.events == 2);
}

TEST_CASE("sharing is batched while it is congested, and is exact again afterwards", "[solver]") {
  constexpr HostId kHosts = 256;
  for (const int slots : {1, 2}) {
    CAPTURE(slots);
    Platform platform = cluster(kHosts, FatTreeSpec{{16, 16}, {1, 2}, {1, 1}});
    platform.slots_per_host = slots;
    Random random(slots);
    std::vector<Send> sends(3000);
    for (Send& send : sends)
      send = {static_cast<HostId>(random.below(kHosts)), static_cast<HostId>(random.below(kHosts)),
              static_cast<Bytes>(1000 + random.below(9000)), 2000 * random.uniform()};
    constexpr Seconds kMuchLater = 1e6;
    const std::size_t crowd = sends.size();
    sends.insert(sends.end(), {{0, 1, 100, kMuchLater}, {0, 2, 300, kMuchLater}});
    const Run exact = run(platform, sends);
    platform.network.batching.reset();
    const Run chosen = run(platform, sends);

    CHECK(exact.batched == 0);
    CHECK(chosen.batched > crowd / 2);
    CHECK(chosen.sharing.flows_settled < exact.sharing.flows_settled / 2);
    const auto last_of_crowd = [&](const Run& each) {
      return std::ranges::max(std::span(each.arrivals).first(crowd));
    };
    CHECK(std::abs(last_of_crowd(chosen) / last_of_crowd(exact) - 1) < 0.01);
    CHECK(chosen.arrivals[crowd] == kMuchLater + 3);
    CHECK(chosen.arrivals[crowd + 1] == kMuchLater + 5);
  }
}

TEST_CASE("a window limits each flow to so much in a round trip", "[network]") {
  Platform platform = cluster(3);
  platform.network.window = 60;  // over 2 s: 30 B/s
  for (const int slots : {1, 2}) {
    platform.slots_per_host = slots;
    check_arrivals(platform, {{0, 1, 300}, {0, 1, 300}, {0, 2, 600}}, {11, 11, 21});
    // Four flows get 25 B/s each, and the last goes on at 30.
    check_arrivals(platform, {{0, 1, 100}, {0, 1, 100}, {0, 1, 100}, {0, 2, 400}}, {5, 5, 5, 15});
  }
}

TEST_CASE("busy hosts copy a message more slowly, by their load when it starts", "[network]") {
  Platform platform = cluster(2);
  platform.network.remote.segments = {{.flow_bandwidth = 50, .busy_flow_bandwidth = 10}};
  Engine engine;
  Network network(engine, platform);
  network.set_load_gauge([&](HostId host) { return engine.now() < 20 ? 0 : host == 0 ? 1 : 0.5; });
  Transfer transfer{.on_arrival = [](Transfer&) {}};
  network.start(transfer, 0, 1, 100, 0);
  engine.run();
  CHECK(engine.now() == 1 + 100.0 / 50);
  network.start(transfer, 0, 1, 100, 20);
  engine.run();
  CHECK(std::abs(engine.now() - (21 + 0.25 * 100 / 50 + 0.75 * 100 / 10)) < 1e-12);
}

TEST_CASE("a slow card limits its host in each direction", "[network]") {
  Platform platform = cluster(4);
  platform.host_groups = {{.first = 1, .count = 1, .card_bandwidth = 20}};
  check_arrivals(platform, {{0, 1, 100}, {1, 2, 200}, {0, 3, 400}}, {6, 11, 6});
  platform.network.contention = false;
  check_arrivals(platform, {{0, 1, 100}, {2, 1, 100}, {0, 3, 400}}, {6, 6, 5});
}

TEST_CASE("without a loopback, local messages share the host's cable", "[network]") {
  Platform platform = cluster(2);
  platform.network.has_loopback = false;
  check_arrivals(platform, {{0, 0, 100}, {0, 1, 100}}, {3, 3});
}

TEST_CASE("sharing bytes count as latency in the weights", "[network]") {
  Platform platform = cluster(4, FatTreeSpec{{2, 2}, {1, 1}, {1, 1}});
  platform.host_groups = {{.first = 0, .count = 1, .card_bandwidth = 100}};
  platform.network.sharing = Sharing::InverseLatency;
  platform.network.sharing_bytes = 100;
  // 1 s and three links against 2 s and five: weights of 1/4 and 1/7, so 7/11 and 4/11 of the card.
  check_arrivals(platform, {{0, 1, 700, 1}, {0, 2, 400, 0}}, {13, 13});
}

TEST_CASE("flows too short for the clock to resolve still end", "[solver]") {
  Platform platform = cluster(3);
  platform.network.link = {1e12, 0};
  const Run result = run(platform, {{0, 1, 1, 1e9}, {0, 2, 2, 1e9}, {1, 2, 3, 1e9}});
  CHECK(result.arrivals == std::vector<Seconds>(3, 1e9));
  CHECK(result.events <= 6);
}
