// Random machines: a platform file's keys, and the wiring that docs/reference/platforms.md says they mean.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "libemu/base/format.h"
#include "libemu/base/random.h"

namespace properties {

using emu::format;

struct Dice {
  int below(int bound) { return static_cast<int>(random.below(bound)); }
  int between(int least, int most) { return least + below(most - least + 1); }

  emu::Random random;
};

// Nodes are the hosts, and then the switches. Every cable has a latency of half a second.
struct Machine {
  enum class Kind : char { Tree, Torus, Dragonfly, Graph, FatTree };

  void join(int a, int b, int bandwidth = 100) {
    if (a == b) return;
    neighbours.resize(std::max({a + 1, b + 1, static_cast<int>(neighbours.size())}));
    neighbours[a][b] = neighbours[b][a] = bandwidth;
  }

  // In cables, by a breadth-first search.
  std::vector<int> distances_to(int node) const {
    std::vector<int> distances(neighbours.size(), -1);
    std::vector<int> reached{node};
    distances[node] = 0;
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (const auto& [next, bandwidth] : neighbours[reached[i]]) {
        if (distances[next] >= 0) continue;
        distances[next] = distances[reached[i]] + 1;
        reached.push_back(next);
      }
    }
    return distances;
  }

  Kind kind = Kind::Tree;
  int hosts = 0;
  std::string keys;                            // under [network]
  std::vector<std::map<int, int>> neighbours;  // and the bandwidth to each
  int hosts_per_router = 0;                    // 0 where each host is its own router
  int routers_per_group = 0;
  bool detours = false;
};

inline const std::string kCables = "bandwidth = '100 B/s'\nlatency = '0.5 s'\n";

inline std::string listed(const std::vector<int>& numbers) {
  std::string text;
  for (const int number : numbers) text += format("{}, ", number);
  return "[" + text + "]";
}

inline Machine flat(int hosts) {
  Machine machine{.hosts = hosts, .keys = kCables};
  for (int host = 0; host < hosts; ++host) machine.join(host, hosts);
  return machine;
}

// It has no wiring here: topology_test.cpp walks through random ones.
inline Machine fat_tree(Dice& dice) {
  Machine machine{.kind = Machine::Kind::FatTree, .hosts = 1};
  std::vector<int> children, parents, cables;
  for (int levels = dice.between(1, 3); levels > 0; --levels) {
    machine.hosts *= children.emplace_back(dice.between(2, 4));
    parents.push_back(dice.between(1, 3));
    cables.push_back(dice.between(1, 2));
  }
  machine.keys =
      kCables + format("topology = 'fat-tree'\nfat_tree = {{children = {}, parents = {}, cables = {}}}\n",
                       listed(children), listed(parents), listed(cables));
  return machine;
}

inline void add_hosts(Machine& machine, int routers) {
  machine.hosts = routers * std::max(machine.hosts_per_router, 1);
  machine.neighbours.resize(machine.hosts);
  for (int host = 0; machine.hosts_per_router > 0 && host < machine.hosts; ++host)
    machine.join(host, machine.hosts + host / machine.hosts_per_router);
}

inline Machine torus(Dice& dice) {
  Machine machine{.kind = Machine::Kind::Torus, .hosts_per_router = dice.below(3)};
  std::vector<int> sizes(dice.between(1, 4));
  int routers = 1;
  for (int& size : sizes) routers *= size = dice.between(1, routers > 12 ? 2 : 6);
  add_hosts(machine, routers);
  const int first = machine.hosts_per_router > 0 ? machine.hosts : 0;
  int stride = 1;
  for (const int size : sizes) {
    for (int router = 0; router < routers; ++router) {
      const int position = router / stride % size;
      machine.join(first + router, first + router + ((position + 1) % size - position) * stride);
    }
    stride *= size;
  }
  machine.keys = kCables + format("topology = 'torus'\ntorus = {{dimensions = {}, {}}}\n", listed(sizes),
                                  first > 0 ? format("hosts_per_router = {}", machine.hosts_per_router)
                                            : "direct = true");
  return machine;
}

inline Machine dragonfly(Dice& dice) {
  const int rows = dice.between(1, 3), columns = dice.between(1, 4), members = rows * columns;
  const bool spread = dice.below(3) > 0;
  const int groups = dice.between(1, spread ? 6 : std::min(members, 6)), others = std::max(groups - 1, 1);
  const int ports = dice.between((others + members - 1) / members, others);
  const char* const routings[] = {"minimal", "minimal", "valiant", "ugal"};
  const int routing = dice.below(4);
  Machine machine{.kind = Machine::Kind::Dragonfly,
                  .hosts_per_router = dice.between(1, 2),
                  .routers_per_group = members,
                  .detours = routing >= 2};
  add_hosts(machine, groups * members);
  const auto router = [&](int group, int member) { return machine.hosts + group * members + member; };
  const auto owner_of_port = [&](int group, int towards, int round) {
    return router(group,
                  spread ? (round * others + (towards - group - 1 + groups) % groups) / ports : towards);
  };
  for (int group = 0; group < groups; ++group) {
    for (int a = 0; a < members; ++a)
      for (int b = 0; b < members; ++b)
        if (a / columns == b / columns || a % columns == b % columns)
          machine.join(router(group, a), router(group, b));
    for (int other = 0; other < group; ++other)
      for (int round = 0; round < (spread ? members * ports / others : 1); ++round)
        machine.join(owner_of_port(group, other, round), owner_of_port(other, group, round));
  }
  machine.keys = kCables + format(
                               "topology = 'dragonfly'\ndragonfly = {{groups = {}, mesh = [{}, {}], "
                               "hosts_per_router = {}, routing = '{}', {}}}\n",
                               groups, rows, columns, machine.hosts_per_router, routings[routing],
                               spread ? format("global_ports = {}", ports) : "wiring = 'simgrid'");
  return machine;
}

inline Machine cabinets(Dice& dice) {
  Machine machine{.hosts = dice.between(2, 40), .keys = kCables + "topology = 'cabinets'\ncabinets = ["};
  int child = 0, parent = machine.hosts, bandwidth = 100;
  for (int levels = dice.between(1, 3); levels > 0; --levels) {
    std::vector<int> children;
    for (const int end = parent; child < end; ++parent)
      for (int left = children.emplace_back(dice.between(1, std::min(end - child, 5))); left > 0; --left)
        machine.join(child++, parent, bandwidth);
    bandwidth = 50 * dice.between(1, 6);
    machine.keys += format("{{children = {}, bandwidth = '{} B/s'}}, ", listed(children), bandwidth);
  }
  while (child < parent) machine.join(child++, parent, bandwidth);
  machine.keys += "]\n";
  return machine;
}

// Hosts, routers and racks, joined at random. No two kinds of cable have the same bandwidth.
inline Machine graph(Dice& dice) {
  struct Member {
    int node;
    std::string name, gateway;
  };
  Machine machine{.kind = Machine::Kind::Graph, .hosts = dice.between(2, 24)};
  std::vector<Member> members;
  std::string hosts, routers, racks, routes, links;
  int next_node = machine.hosts, bandwidth = 100;
  for (int host = 0; host < machine.hosts;) {
    if (dice.below(3) > 0) {
      hosts += format("'{}', ", members.emplace_back(Member{host, format("node-{}", host)}).name);
      ++host;
      continue;
    }
    const Member rack{next_node++, format("rack{}", host), format("switch{}", host)};
    const int count = dice.between(1, std::min(machine.hosts - host, 5));
    racks += format(
        "{{name = '{}', parent = 'site', routing = 'star', hosts = [{{first = 'node-{}', count = {}}}], "
        "routers = ['{}'], cable = {{bandwidth = '{} B/s', latency = '0.5 s'}}}},\n",
        rack.name, host, count, rack.gateway, ++bandwidth);
    for (int i = 0; i < count; ++i) machine.join(host++, rack.node, bandwidth);
    members.push_back(rack);
  }
  for (int i = dice.between(1, 6); i > 0; --i)
    routers += format("'{}', ", members.emplace_back(Member{next_node++, format("router{}", i)}).name);
  machine.neighbours.resize(next_node);

  const auto end = [](const char* key, const Member& member) {
    return format("{} = '{}', ", key, member.name) +
           (member.gateway.empty() ? "" : format("{}_gateway = '{}', ", key, member.gateway));
  };
  // A random tree, and then some more cables.
  const int count = static_cast<int>(members.size());
  for (int i = 1, most = count + dice.below(2 * count); i < most; ++i) {
    const Member &a = members[i < count ? i : dice.below(count)],
                 &b = members[dice.below(std::min(i, count))];
    if (a.node == b.node || machine.neighbours[a.node].contains(b.node)) continue;
    machine.join(a.node, b.node, ++bandwidth);
    links += format("{{name = 'link{}', bandwidth = '{} B/s', latency = '0.5 s'}},\n", i, bandwidth);
    routes += format("{{{}{}links = ['link{}']}},\n", end("from", a), end("to", b), i);
  }
  machine.keys = format(
      "topology = 'graph'\ngraph.links = [{}]\ngraph.zones = [{{name = 'site', routing = 'shortest', "
      "{}routers = [{}], routes = [{}]}},\n{}]\n",
      links, hosts.empty() ? "" : format("hosts = [{}], ", hosts), routers, routes, racks);
  return machine;
}

inline Machine draw_machine(Dice& dice) {
  switch (dice.below(8)) {
    case 0: return flat(dice.between(2, 20));
    case 1: return fat_tree(dice);
    case 2: return cabinets(dice);
    case 3: return graph(dice);
    case 4:
    case 5: return torus(dice);
    default: return dragonfly(dice);
  }
}

}  // namespace properties
