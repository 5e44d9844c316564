// Platforms are written as users write them, and routes and times are worked out by hand.
#include "libemu/net/topology.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "libemu/loader/load.h"
#include "libemu/net/network.h"
#include "libemu/platform/placement.h"
#include "tests/support/catch.h"
#include "tests/support/scratch.h"

using namespace emu;

namespace {

using Links = std::vector<LinkId>;
using Times = std::vector<Seconds>;

// `keys` start on line 5, under [network]. A message of 100 bytes has a cable to itself for one second.
std::string file_with(const std::string& keys) {
  return "format = 1\n[network]\nbandwidth = '100 B/s'\nlatency = '0.5 s'\n" + keys;
}

Platform load(const std::string& keys) {
  Platform platform = load_platform(Scratch().write("my.toml", file_with(keys)));
  if (platform.hosts == 0) platform.hosts = 8;
  return platform;
}

std::string torus(const std::string& keys) { return "topology = 'torus'\ntorus = {" + keys + "}\n"; }
std::string dragonfly(const std::string& keys) {
  return "topology = 'dragonfly'\ndragonfly = {" + keys + "}\n";
}
std::string cabinets(const std::string& levels) {
  return "topology = 'cabinets'\ncabinets = [" + levels + "]\n";
}
std::string fat_tree(const std::string& keys) { return "topology = 'fat-tree'\nfat_tree = {" + keys + "}\n"; }

struct Wiring {
  explicit Wiring(const Platform& platform) : topology(make_topology(platform, solver)) {}
  explicit Wiring(const std::string& keys) : Wiring(load(keys)) {}

  // The links of a message that arrives before the next leaves.
  Links links(HostId from, HostId to) const {
    Route route;
    topology->route(from, to, route);
    topology->release(route);
    Links links;
    for (const Hop& hop : route.hops()) links.push_back(hop.link);
    return links;
  }

  Links between_routers(HostId from, HostId to) const {
    const Links all = links(from, to);
    return {all.begin() + 1, all.end() - 1};
  }

  // With one host to a router: the route between the ends of `way` is its single steps, one after another.
  void check_way(const std::vector<HostId>& way) const {
    CAPTURE(way);
    Links expected;
    for (std::size_t i = 1; i < way.size(); ++i) {
      const Links step = between_routers(way[i - 1], way[i]);
      REQUIRE(step.size() == 1);
      expected.push_back(step.front());
    }
    CHECK(between_routers(way.front(), way.back()) == expected);
    Route route;
    CHECK(topology->route(way.front(), way.back(), route) == 0.5 * (way.size() + 1));
    CHECK(topology->latency(way.front(), way.back()) == 0.5 * (way.size() + 1));
  }

  // Counts the ordered pairs of routers that are one step apart, and checks that no two share a link.
  std::size_t count_steps(int routers) const {
    std::set<LinkId> seen;
    for (int pair = 0; pair < routers * routers; ++pair) {
      const Links way = between_routers(pair / routers, pair % routers);
      if (way.size() == 1) REQUIRE(seen.insert(way.front()).second);
      for (const LinkId link : way) REQUIRE(link < solver.link_count());
    }
    return seen.size();
  }

  MaxMin solver;
  std::unique_ptr<Topology> topology;
};

// Of messages of 100 bytes that all leave at once, to the nanosecond.
Times arrivals(const Platform& platform, const std::vector<std::pair<HostId, HostId>>& sends) {
  struct Message : Transfer {
    const Engine* engine = nullptr;
    Seconds* arrival = nullptr;
  };
  Engine engine;
  Network network(engine, platform);
  std::vector<Message> messages(sends.size());
  Times times(sends.size(), -1);
  for (std::size_t i = 0; i < sends.size(); ++i) {
    messages[i].engine = &engine;
    messages[i].arrival = &times[i];
    messages[i].on_arrival = [](Transfer& transfer) {
      const auto& message = static_cast<Message&>(transfer);
      *message.arrival = std::round(message.engine->now() * 1e9) / 1e9;
    };
    network.start(messages[i], sends[i].first, sends[i].second, 100, 0);
  }
  engine.run();
  return times;
}

Times arrivals(const std::string& keys, const std::vector<std::pair<HostId, HostId>>& sends) {
  return arrivals(load(keys), sends);
}

}  // namespace

TEST_CASE("a backbone is crossed once, and shared unless it says otherwise", "[topologies]") {
  const std::string backbone = "backbone = {bandwidth = '50 B/s', latency = '2 s'";
  CHECK(arrivals(backbone + "}", {{0, 1}, {3, 2}}) == Times{3 + 4, 3 + 4});
  CHECK(arrivals(backbone + ", shared = false}", {{0, 1}, {3, 2}}) == Times{3 + 2, 3 + 2});
  CHECK(arrivals("backbone.latency = '2 s'", {{0, 1}, {3, 2}}) == Times{3 + 1, 3 + 1});
}

TEST_CASE("every topology honours the duplex mode, and routes from a host to itself", "[topologies]") {
  // In each, hosts 0 and 1 are two cables apart.
  for (const std::string& shape :
       {std::string(), fat_tree("children = [2, 2], parents = [1, 2]"),
        torus("dimensions = [3], hosts_per_router = 2"),
        dragonfly("groups = 2, mesh = [1, 2], hosts_per_router = 2, routing = 'ugal'"),
        cabinets("{children = [2, 1]}")}) {
    CAPTURE(shape);
    CHECK(arrivals(shape, {{0, 1}, {1, 0}}) == Times{2, 2});
    CHECK(arrivals(shape + "duplex = 'half'", {{0, 1}, {1, 0}}) == Times{3, 3});
    CHECK(arrivals(shape + "duplex = 'unshared'", {{0, 1}, {0, 1}, {1, 0}}) == Times{2, 2, 2});
    CHECK(arrivals(shape + "loopback.enabled = false", {{0, 0}, {0, 1}}) == Times{3, 3});
    CHECK(arrivals(shape + "loopback.enabled = false\nduplex = 'half'", {{0, 0}}) == Times{3});
  }
  CHECK(arrivals(fat_tree("children = [1], parents = [1]") + "loopback.enabled = false", {{0, 0}}) ==
        Times{2});
  CHECK(arrivals(torus("dimensions = [3], direct = true") + "loopback.enabled = false", {{1, 1}}) ==
        Times{2});
}

TEST_CASE("a fat tree's limiters cap each switch on the way", "[topologies]") {
  const std::string tree = fat_tree("children = [2, 4], parents = [1, 2]") + "switch_limiter = '100 B/s'";
  CHECK(arrivals(tree, {{0, 1}, {1, 0}, {2, 3}}) == Times{3, 3, 2});
  CHECK(arrivals(tree, {{0, 2}, {4, 6}}) == Times{4, 4});  // even destinations meet at spine 0
  CHECK(arrivals(tree, {{0, 2}, {4, 7}}) == Times{3, 3});
  CHECK(arrivals(tree, {{0, 2}, {3, 7}}) == Times{4, 4});  // into and out of leaf 1
}

TEST_CASE("a torus is routed one dimension at a time, the shortest way round", "[torus]") {
  const Wiring plane(torus("dimensions = [4, 3]"));
  CHECK(plane.count_steps(12) == 12 * 4);
  plane.check_way({0, 1, 2, 6});
  plane.check_way({1, 2, 3, 11});
  plane.check_way({8, 11, 3});
  plane.check_way({3, 0, 1});  // half-way round is upwards,
  plane.check_way({2, 1, 0});  // except from the middle to 0
  Wiring(torus("dimensions = [3, 2, 1, 5]")).check_way({0, 2, 5, 29, 23});
}

TEST_CASE("flows on a torus meet where their routes do", "[torus]") {
  const std::string pairs = torus("dimensions = [5], hosts_per_router = 2");
  CHECK(arrivals(pairs, {{0, 2}, {1, 3}, {2, 0}, {4, 5}}) == Times{3.5, 3.5, 2.5, 2});
  const std::string ring = torus("dimensions = [5], direct = true");
  CHECK(arrivals(ring, {{0, 1}, {0, 4}}) == Times{1.5, 1.5});
  // Each cable carries two flows of a shift by two.
  CHECK(arrivals(ring, {{0, 2}, {1, 3}, {2, 4}, {3, 0}, {4, 1}}) == Times(5, 1 + 2));
  // These cross at the middle of a 5 x 5 torus, on different cables.
  const std::string plane = torus("dimensions = [5, 5], direct = true");
  CHECK(arrivals(plane, {{11, 13}, {7, 17}}) == Times{2, 2});
  CHECK(arrivals(plane + "switch_limiter = '100 B/s'", {{11, 13}, {7, 17}}) == Times{3, 3});
  CHECK(arrivals(torus("dimensions = [2], direct = true") + "duplex = 'half'", {{0, 1}, {1, 0}}) ==
        Times{2.5, 2.5});
}

TEST_CASE("a dragonfly's minimal route takes a near global cable, and rows before columns", "[dragonfly]") {
  // The global cables are 0-5, 2-7, 1-8, 3-10, 4-9 and 6-11.
  const Wiring fly(dragonfly("groups = 3, mesh = [2, 2]"));
  CHECK(fly.count_steps(12) == 12 * 3);
  fly.check_way({0, 1, 3});
  fly.check_way({3, 2, 0});
  fly.check_way({0, 1, 8, 9, 11});
  fly.check_way({1, 0, 5, 4});
  fly.check_way({3, 2, 7, 6, 4});
  fly.check_way({10, 11, 6, 7, 5});
  // Two ports to a router, and 12 ports for 5 other groups: the last router's stay empty.
  const Wiring uneven(dragonfly("groups = 6, mesh = [2, 3], global_ports = 2"));
  CHECK(uneven.count_steps(36) == 6 * (6 * 3 + 10));
  uneven.check_way({0, 8});
  uneven.check_way({5, 4, 6 * 4 + 3});
}

TEST_CASE("SimGrid's dragonfly has the cable to group j on router j", "[dragonfly]") {
  const Wiring fly(dragonfly("groups = 4, mesh = [2, 3], wiring = 'simgrid'"));
  CHECK(fly.count_steps(24) == 24 * 3 + 4 * 3);
  fly.check_way({3, 5, 2, 12, 14, 17});
  fly.check_way({3, 5, 2});   // the row is not forgotten after a step along it
  fly.check_way({0, 3, 18});  // more groups than columns
}

TEST_CASE("flows on a dragonfly share cables, bundles and routers", "[dragonfly]") {
  const std::string keys = "groups = 2, mesh = [2, 2], hosts_per_router = 4, wiring = 'simgrid'";
  const auto between = [&](const std::string& more, int from, int to) {
    std::vector<std::pair<HostId, HostId>> sends(4);
    for (int i = 0; i < 4; ++i) sends[i] = {4 * from + i, 4 * to + i};
    return arrivals(more, sends);
  };
  const std::string bundled = dragonfly(keys + ", cables = [4, 2, 1]");
  CHECK(between(dragonfly(keys), 1, 4) == Times(4, 1.5 + 4));
  CHECK(between(bundled, 1, 4) == Times(4, 1.5 + 1));
  CHECK(between(bundled, 0, 2) == Times(4, 1.5 + 2));
  CHECK(between(bundled, 0, 1) == Times(4, 1.5 + 4));
  // Router 1 passes the first on to the other group, and serves the second's hosts.
  CHECK(arrivals(dragonfly(keys) + "switch_limiter = '20 B/s'", {{0, 16}, {4, 5}}) == Times{2 + 9, 1 + 9});
}

TEST_CASE("Valiant's routing goes through a router drawn from the seed", "[dragonfly]") {
  const std::string keys = "groups = 3, mesh = [2, 2]";
  const Wiring minimal(dragonfly(keys));
  std::map<Links, int> expected;  // in twelfths
  for (int middle = 0; middle < 12; ++middle) {
    Links way = minimal.between_routers(0, middle);
    for (const LinkId link : minimal.between_routers(middle, 6)) way.push_back(link);
    ++expected[way];
  }
  Platform platform = load(dragonfly(keys + ", routing = 'valiant'"));
  const auto draw = [&](std::uint64_t seed) {
    platform.seed = seed;
    const Wiring valiant(platform);
    std::vector<Links> ways(6000);
    for (Links& way : ways) way = valiant.between_routers(0, 6);
    return ways;
  };
  const std::vector<Links> ways = draw(1);
  std::ptrdiff_t explained = 0;
  for (const auto& [way, twelfths] : expected) {
    explained += std::ranges::count(ways, way);
    CHECK(std::ranges::count(ways, way) == Approx(500 * twelfths).epsilon(0.2));  // over 4 deviations
  }
  CHECK(explained == 6000);
  CHECK((draw(1) == ways));
  CHECK((draw(2) != ways));
}

TEST_CASE("UGAL leaves the minimal route only while it is crowded", "[dragonfly]") {
  const Wiring fly(dragonfly("groups = 1, mesh = [1, 4], routing = 'ugal'"));
  const auto detours = [&] {
    int count = 0;
    for (int i = 0; i < 1000; ++i) count += fly.between_routers(0, 1).size() == 2;
    return count;
  };
  Route first;
  Route second;
  CHECK(detours() == 0);
  fly.topology->route(0, 1, first);
  CHECK(detours() == 0);  // one cable for two is as good as two cables for one
  fly.topology->route(0, 1, second);
  CHECK(detours() == Approx(500).epsilon(0.15));  // half of the routers are off the way
  fly.topology->release(first);
  CHECK(detours() == 0);
}

TEST_CASE("detours relieve a cable that four hosts want", "[dragonfly]") {
  // Among so many routers, the four messages draw four different ones.
  const auto times = [](const std::string& routing) {
    return arrivals(
        dragonfly("groups = 1, mesh = [1, 1000], hosts_per_router = 4, routing = '" + routing + "'"),
        {{0, 4}, {1, 5}, {2, 6}, {3, 7}});
  };
  CHECK(times("minimal") == Times(4, 1.5 + 4));
  CHECK(times("valiant") == Times(4, 2 + 1));
  Times ugal = times("ugal");
  std::ranges::sort(ugal);
  CHECK(ugal == Times{2 + 1, 2 + 1, 1.5 + 2, 1.5 + 2});
}

TEST_CASE("a message climbs cabinets no higher than it must", "[cabinets]") {
  // Hosts 0-2, 3-4 | 5, 6-8.
  const std::string rooms = cabinets(
      "{children = [3, 2, 1, 3], latency = '1 s', limiter = '125 B/s'},"
      "{children = [2], repeat = 2, bandwidth = '50 B/s', latency = '2 s'}");
  CHECK(load(rooms).hosts == 9);
  CHECK(arrivals(rooms, {{0, 2}, {1, 3}, {4, 3}}) == Times{1 + 1, 3 + 1, 1 + 1});
  CHECK(arrivals(rooms, {{0, 3}, {1, 4}, {5, 8}}) == Times{3 + 2, 3 + 2, 3 + 1});
  CHECK(arrivals(rooms, {{0, 3}, {4, 1}}) == Times{4.6, 4.6});  // in plus out, at 62.5 B/s each
  CHECK(arrivals(rooms, {{0, 5}, {4, 6}, {7, 1}}) == Times{7 + 4, 7 + 4, 7 + 2});
  const std::string unshared = cabinets("{children = [2, 2], bandwidth = '50 B/s', duplex = 'unshared'}");
  CHECK(arrivals(unshared, {{0, 2}, {1, 3}}) == Times{2 + 2, 2 + 2});
  CHECK(arrivals(unshared, {{0, 1}}) == Times{1 + 1});
}

TEST_CASE("unequal hosts take their own numbers of ranks, under their own names", "[hosts]") {
  const std::string hosts =
      "[hosts]\nnames = ['ash', 'elm', 'fir', 'oak']\nslots = 2\nrelative_speed = 4\n"
      "groups = [{count = 1, slots = 3, relative_speed = 0.5}, {count = 2, slots = 1, kernel_speed = 2}]";
  Platform platform = load(hosts);
  CHECK(place_ranks(platform, 7) == std::vector<HostId>{0, 0, 0, 1, 2, 3, 3});
  CHECK_THROWS_WITH(place_ranks(platform, 8), ContainsSubstring("7 slots in all"));
  CHECK(platform.host_name(2) == "fir");
  CHECK(platform.group_of(0).relative_speed == 0.5);
  CHECK(platform.group_of(2).relative_speed == 4);
  CHECK(platform.group_of(2).kernel_speed == 2);
  CHECK(platform.group_of(3).kernel_speed == 1);

  const Scratch scratch;
  const Placement listed{.hostfile = scratch.write("hosts", "ash\noak\n")};
  CHECK(place_ranks(platform, 5, listed) == std::vector<HostId>{0, 3, 0, 3, 0});
  CHECK_THROWS_WITH(place_ranks(platform, 6, listed), ContainsSubstring("oak has no slot left"));
  CHECK_THROWS_WITH(place_ranks(platform, 1, {.hostfile = scratch.write("other", "node-0")}),
                    ContainsSubstring("from ash to oak"));
  CHECK(place_ranks(platform, 5, {.ranks_per_host = 2}) == std::vector<HostId>{0, 0, 1, 1, 2});
  CHECK(load("[hosts]\ngroups = [{count = 2}, {count = 3}]").hosts == 5);
  CHECK(arrivals("[hosts]\ngroups = [{count = 1, card_bandwidth = '25 B/s'}, {count = 3}]",
                 {{0, 1}, {1, 0}, {2, 3}}) == Times{1 + 4, 1 + 4, 1 + 1});
}

TEST_CASE("a file of rules is found from the platform that names it", "[platform]") {
  const Scratch scratch;
  const std::string path = scratch.write(
      "my.toml", "notices = ['a']\n" + file_with("[collectives]\nrules = 'my.rules'\nforced = ['b', 'c']"));
  const Platform platform = load_platform(path);
  CHECK(platform.collectives.rules == scratch.folder() + "/my.rules");
  CHECK(platform.collectives.forced == std::vector<std::string>{"b", "c"});
  CHECK(platform.notices == std::vector<std::string>{"a"});
  for (const std::string rules : {"mpich", "/any/where", "from/here.toml"})
    CHECK(load_platform(path, std::vector{"collectives.rules=" + rules}).collectives.rules == rules);
}

TEST_CASE("a mistake in a topology or in the hosts is reported with its line and remedy", "[platform]") {
  struct Mistake {
    std::string keys;
    const char* cause;
    const char* remedy;
  };
  const std::string fly = "groups = 6, mesh = [2, 2], ";
  const std::vector<Mistake> mistakes = {
      {"topology = 'torus'", ":2: network: \"torus\" is missing", "dimensions = [8, 8, 4]"},
      {"torus.dimensions = [2]", ":5: network.torus: the topology is flat", "topology = \"torus\""},
      {torus("dimensions = [2]") + "backbone.latency = 0", ":7: network.backbone: the topology is torus",
       "remove"},
      {"switch_limiter = '1 B/s'", ":5: network.switch_limiter: only a fat tree", "backbone"},
      {"duplex = 'halve'", ":5: network.duplex: \"halve\" is unknown", "half"},
      {torus("dimensions = []"), ":6: network.torus.dimensions: the list is empty", "Fill it"},
      {torus("dimensions = [4, 0]"), ":6: network.torus.dimensions: found 0", "from 1"},
      {torus("dimensions = [65536, 65536]"), ":6: network.torus: the torus has 4294967296 hosts", "at most"},
      {torus("dimensions = [4], direct = true, hosts_per_router = 2"), ":6: network.torus.direct",
       "direct = false"},
      {torus("dimensions = [4]") + "[hosts]\ncount = 5", ":8: hosts.count: 5 hosts do not match the torus",
       "remove"},
      {dragonfly("groups = 2, mesh = [4]"), ":6: network.dragonfly.mesh: the list has length 1", "Give 2"},
      {dragonfly("groups = 1, mesh = [1, 100000]"), ":6: network.dragonfly: the dragonfly has", "at most"},
      {dragonfly(fly + "cables = [1, 1]"), ":6: network.dragonfly.cables: the list has length 2", "Give 3"},
      {dragonfly(fly + "routing = 'valient'"), ":6: network.dragonfly.routing", "mean \"valiant\""},
      {dragonfly(fly + "global_ports = 1"), ":6: network.dragonfly.global_ports: the 4 routers",
       "at least 2"},
      {dragonfly(fly + "global_ports = 6"), ":6: network.dragonfly.global_ports: a router", "5 or fewer"},
      {dragonfly(fly + "wiring = 'simgrid'"), ":6: network.dragonfly.wiring: this wiring", "larger mesh"},
      {cabinets("{children = [2, 2]}, {children = [3]}"), ":6: network.cabinets.children: these", "agree"},
      {cabinets("{children = [65536], repeat = 65536}"), ":6: network.cabinets: the cabinets", "fewer"},
      {"[hosts]\nnames = ['a', 'a']", ":6: hosts.names: two hosts are named \"a\"", "Rename"},
      {"[hosts]\nnames = ['a']\ncount = 2", ":7: hosts.count: 2 hosts do not match the names", "remove"},
      {torus("dimensions = [4]") + "[hosts]\nnames = ['a']", ":8: hosts.names: 1 hosts", "has 4"},
      {"[hosts]\ncount = 3\ngroups = [{count = 2}, {count = 2}]", ":7: hosts.groups.count", "room for 3"},
      {"[[hosts.groups]]\nslots = 2", ":5: hosts.groups: \"count\" is missing", "count = 16"},
      {"[[hosts.groups]]\ncount = 1\nkernel_speed = 0", ":7: hosts.groups.kernel_speed", "above zero"},
  };
  for (const Mistake& mistake : mistakes) {
    CAPTURE(mistake.keys);
    CHECK_THROWS_WITH(load(mistake.keys), ContainsSubstring(std::string("my.toml") + mistake.cause) &&
                                              ContainsSubstring(mistake.remedy));
  }
}

TEST_CASE("the machines of Zheng and Marguinaud have the sizes of their Table 1", "[shipped]") {
  for (const char* name : {"torus-M", "fattree-M", "dragonfly-MM", "dragonfly-SL", "dragonfly-LS"})
    CHECK(load_platform(name).hosts == 390625);
  CHECK(load_platform("torus-l").hosts == 1171875);
  CHECK(load_platform("dragonfly-ml").hosts == 1171875);
  CHECK(load_platform("fattree-l").hosts == 1185921);
  // From router (0, 0, 0) to (37, 12, 13).
  CHECK(Wiring(load_platform("torus-l")).links(0, 25 * (37 + 75 * (12 + 25 * 13))).size() ==
        2 + 37 + 12 + 12);
  CHECK(Wiring(load_platform("fattree-m")).links(0, 390624).size() == 6);
  const std::vector<std::string> ugal = {"network.dragonfly.routing=ugal"};
  CHECK(Wiring(load_platform("dragonfly-mm", ugal)).topology->is_adaptive());
}

TEST_CASE("graphene changes its factors 16 bytes before its overheads", "[shipped]") {
  const Platform platform = load_platform("graphene");
  Engine engine;
  const Network network(engine, platform);
  const auto near = [](double value) { return Approx(value).epsilon(1e-5); };
  CHECK(platform.hosts == 144);
  CHECK(network.segment(0, 1, 1404).bandwidth_factor == near(0.4009765));
  CHECK(network.segment(0, 1, 1405).bandwidth_factor == near(0.9135555));
  CHECK(network.segment(0, 1, 1420).send.fixed == near(8.930092e-6));
  CHECK(network.segment(0, 1, 1421).send.fixed == near(13.968425e-6));
  CHECK(network.envelope_latency(0, 38) == near(1.354893 * 48e-6));
  CHECK(network.envelope_latency(0, 39) == near(1.354893 * 51e-6));
}
