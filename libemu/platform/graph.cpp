#include "libemu/platform/graph.h"

#include <algorithm>
#include <unordered_map>

#include "libemu/base/format.h"
#include "libemu/platform/topology_schema.h"

namespace emu {
namespace {

using NodeId = GraphSpec::NodeId;
using Routing = GraphSpec::Routing;

constexpr int kDeepestZone = 32;
constexpr HostId kMostHostsInGraph = 1 << 22;

std::vector<const Value*> tables_under(const Value& table, std::string_view key) {
  const Value* list = table.find(key);
  return list != nullptr ? list->tables() : std::vector<const Value*>{};
}

LinkSpec read_link(const Value& table, Duplex duplex) {
  LinkSpec link{table.require("bandwidth", "bandwidth = \"10 Gbit/s\"").bandwidth(), 0, duplex};
  if (const Value* latency = table.find("latency")) link.latency = latency->time(Range::NotNegative);
  if (const Value* chosen = table.find("duplex")) link.duplex = read_duplex(*chosen);
  return link;
}

class GraphReader {
 public:
  GraphReader(const Value& table, const Platform& platform) : hosts_(platform.hosts) {
    table.allow_keys({"links", "zones"});
    if (hosts_ == 0) table.fail("a graph needs to know its hosts. Give names or a count under [hosts].");
    if (hosts_ > kMostHostsInGraph)
      table.fail(format("a graph may have {} hosts, not {}. Use fewer, or another topology.",
                        kMostHostsInGraph, hosts_));
    for (HostId host = 0; host < hosts_; ++host) add_node(platform.host_name(host), table);
    for (const Value* link : tables_under(table, "links")) add_link(*link);
    const std::vector<const Value*> zones =
        table.require("zones", "[[network.graph.zones]] with a name and hosts").tables();
    for (const Value* zone : zones) add_zone(*zone);
    connected_.resize(graph_.nodes.size());
    for (int zone = 0; zone < std::ssize(zones); ++zone) {
      for (const Value* port : tables_under(*zones[zone], "ports")) add_port(*port, zone);
      for (const Value* route : tables_under(*zones[zone], "routes")) add_route(*route, zone);
    }
    check_connections();
  }

  GraphSpec take() { return std::move(graph_); }

 private:
  NodeId add_node(const std::string& name, const Value& origin) {
    const auto node = static_cast<NodeId>(graph_.nodes.size());
    if (!node_ids_.emplace(name, node).second)
      origin.fail(format("\"{}\" names another host, router or zone already. Rename one.", name));
    graph_.nodes.push_back({name});
    origins_.push_back(&origin);
    return node;
  }

  NodeId node_named(const Value& name) const {
    const auto found = node_ids_.find(name.text());
    if (found == node_ids_.end())
      name.fail(format("there is no host, router or zone \"{}\". Check the name.", name.text()));
    return found->second;
  }

  void join(NodeId node, int zone) {
    graph_.nodes[node].zone = zone;
    graph_.nodes[node].position = graph_.zones[zone].members++;
  }

  void add_link(const Value& table) {
    table.allow_keys({"name", "bandwidth", "latency", "duplex", "power"});
    const Value& name = table.require("name", "name = \"uplink\"");
    if (!link_ids_.emplace(name.text(), graph_.links.size()).second)
      name.fail(format("\"{}\" names another link already. Rename one.", name.text()));
    graph_.links.push_back(read_link(table, Duplex::Full));
  }

  // A name, or a run of consecutive hosts.
  void add_hosts(const Value& item, int zone) {
    const bool is_run = item.kind == Value::Kind::Table;
    if (is_run) item.allow_keys({"first", "count"});
    const NodeId first = node_named(is_run ? item.require("first", "first = \"node-0\"") : item);
    if (first >= hosts_) item.fail(format("\"{}\" is not a host. Name one.", graph_.nodes[first].name));
    const auto count = is_run ? item.require("count", "count = 16").integer(1, hosts_ - first) : 1;
    for (NodeId host = first; host < first + count; ++host) {
      if (graph_.nodes[host].zone >= 0)
        item.fail(format("the host \"{}\" is in a zone already. List it once.", graph_.nodes[host].name));
      join(host, zone);
      origins_[host] = &item;
      ++graph_.zones[zone].hosts;
    }
  }

  void add_zone(const Value& table) {
    const int index = static_cast<int>(graph_.zones.size());
    GraphSpec::Zone& zone = graph_.zones.emplace_back(GraphSpec::Zone{.place = table.place});
    read_routing(table, zone);
    const Value& name = table.require("name", "name = \"site\"");
    zone.node = add_node(name.text(), name);
    if (index > 0 || table.find("parent") != nullptr) {
      const Value& parent = table.require("parent", "parent = \"site\": only the first zone has none");
      const auto outer = zone_ids_.find(node_named(parent));
      if (outer == zone_ids_.end() || graph_.zones[outer->second].routing == Routing::Star)
        parent.fail(
            format("\"{}\" cannot hold a zone. Name an earlier zone that is not a star.", parent.text()));
      zone.depth = graph_.zones[outer->second].depth + 1;
      if (zone.depth > kDeepestZone)
        parent.fail(format("zones are nested more than {} deep. Merge some.", kDeepestZone));
      join(zone.node, outer->second);
    }
    zone_ids_[zone.node] = index;
    if (const Value* hosts = table.find("hosts"))
      for (const Value& item : hosts->list()) add_hosts(item, index);
    if (const Value* routers = table.find("routers"))
      for (const Value& router : routers->list()) join(add_node(router.text(), router), index);
  }

  static void read_routing(const Value& table, GraphSpec::Zone& zone) {
    if (const Value* routing = table.find("routing")) {
      const std::string& word = routing->one_of({"listed", "shortest", "star"});
      zone.routing = word == "star"       ? Routing::Star
                     : word == "shortest" ? Routing::Shortest
                                          : Routing::Listed;
    }
    std::vector<std::string_view> keys = {"name", "parent", "routing", "hosts", "routers", "loopback"};
    if (zone.routing == Routing::Star)
      keys.insert(keys.end(), {"cable", "ports", "backbone", "host_limiter"});
    else
      keys.emplace_back("routes");
    table.allow_keys(keys);
    if (const Value* loopback = table.find("loopback")) {
      loopback->allow_keys({"bandwidth", "latency"});
      zone.loopback = read_link(*loopback, Duplex::Unshared);
    }
    if (const Value* cable = table.find("cable")) {
      cable->allow_keys({"bandwidth", "latency", "duplex"});
      zone.cable = read_link(*cable, Duplex::Full);
    }
    if (const Value* backbone = table.find("backbone")) {
      backbone->allow_keys({"bandwidth", "latency", "shared"});
      const Value* shared = backbone->find("shared");
      zone.backbone =
          read_link(*backbone, shared == nullptr || shared->flag() ? Duplex::Half : Duplex::Unshared);
    }
    if (const Value* limiter = table.find("host_limiter")) zone.host_limiter = limiter->bandwidth();
  }

  GraphSpec::Crossing read_crossing(const Value& item, bool down) const {
    const bool directed = item.kind == Value::Kind::Table;
    if (directed) {
      item.allow_keys({"link", "direction"});
      down = item.require("direction", "direction = \"down\"").one_of({"up", "down"}) == "down";
    }
    const Value& name = directed ? item.require("link", "link = \"uplink\"") : item;
    const auto link = link_ids_.find(name.text());
    if (link == link_ids_.end()) name.fail(format("there is no link \"{}\". Check the name.", name.text()));
    return {link->second, down};
  }

  NodeId member_named(const Value& name, int zone) const {
    const NodeId node = node_named(name);
    if (graph_.nodes[node].zone != zone)
      name.fail(format("\"{}\" is not directly in the zone \"{}\". Name one of its members.", name.text(),
                       graph_.nodes[graph_.zones[zone].node].name));
    return node;
  }

  void add_port(const Value& table, int zone) {
    table.allow_keys({"host", "up", "down"});
    const NodeId host = member_named(table.require("host", "host = \"node-0\""), zone);
    const GraphSpec::Port port{read_crossing(table.require("up", "up = \"uplink\""), false),
                               read_crossing(table.require("down", "down = \"uplink\""), true)};
    if (!graph_.zones[zone].ports.emplace(host, port).second)
      table.fail(format("\"{}\" has its links already. Give them once.", graph_.nodes[host].name));
    connected_[host] = true;
  }

  NodeId outside(NodeId node) const {
    const int zone = graph_.nodes[node].zone;
    return zone < 0 ? -1 : graph_.zones[zone].node;
  }

  NodeId read_gateway(const Value& route, const std::string& key, NodeId member) const {
    if (!zone_ids_.contains(member) && route.find(key) == nullptr) return member;
    const Value& name = route.require(key, key + " = \"router\"");
    const NodeId gateway = node_named(name);
    NodeId around = gateway;
    while (around >= 0 && around != member) around = outside(around);
    if (around < 0 || zone_ids_.contains(gateway))
      name.fail(format("the gateway \"{}\" is not a host or router inside \"{}\". Name one that is.",
                       name.text(), graph_.nodes[member].name));
    return gateway;
  }

  void add_route(const Value& table, int zone) {
    table.allow_keys({"from", "to", "from_gateway", "to_gateway", "links", "symmetrical"});
    const NodeId from = member_named(table.require("from", "from = \"node-0\""), zone);
    const NodeId to = member_named(table.require("to", "to = \"node-1\""), zone);
    GraphSpec::Path path{read_gateway(table, "from_gateway", from), read_gateway(table, "to_gateway", to)};
    for (const Value& item : table.require("links", "links = [\"uplink\"]").list())
      path.crossings.push_back(read_crossing(item, false));
    add_path(table, from, to, path);
    if (from == to) return;
    for (const NodeId gateway : {path.from_gateway, path.to_gateway})
      for (NodeId node = gateway; node != graph_.zones[zone].node; node = outside(node))
        connected_[node] = true;

    const Value* symmetrical = table.find("symmetrical");
    if (symmetrical != nullptr && !symmetrical->flag()) return;
    std::swap(path.from_gateway, path.to_gateway);
    std::ranges::reverse(path.crossings);
    for (GraphSpec::Crossing& crossing : path.crossings) crossing.down = !crossing.down;
    add_path(table, to, from, path);
  }

  void add_path(const Value& origin, NodeId start, NodeId end, const GraphSpec::Path& path) {
    const GraphSpec::Node& from = graph_.nodes[start];
    const GraphSpec::Node& to = graph_.nodes[end];
    GraphSpec::Zone& zone = graph_.zones[from.zone];
    zone.paths.resize(zone.members);
    if (!zone.paths[from.position].emplace(to.position, path).second)
      origin.fail(format(
          "there is a route from \"{}\" to \"{}\" already. Remove one, or say that neither is symmetrical.",
          from.name, to.name));
  }

  // Real files often lack routes between some pairs, which matters only if a message needs one. But a host
  // or a zone that has none at all is a mistake.
  void check_connections() const {
    std::vector<int> hosts_within(graph_.nodes.size());
    for (NodeId host = 0; host < hosts_; ++host) {
      const GraphSpec::Node& node = graph_.nodes[host];
      if (node.zone < 0)
        origins_[host]->fail(format("the host \"{}\" is in no zone. Add it to one.", node.name));
      if (hosts_ > 1 && !connected_[host] && !graph_.zones[node.zone].cable)
        origins_[host]->fail(
            format("the host \"{}\" has no link to any other. Connect it, or remove it.", node.name));
      for (NodeId zone = outside(host); zone >= 0; zone = outside(zone)) ++hosts_within[zone];
    }
    for (const GraphSpec::Zone& zone : graph_.zones) {
      if (hosts_within[zone.node] > 0 && hosts_within[zone.node] < hosts_ && !connected_[zone.node])
        origins_[zone.node]->fail(format("no route joins \"{}\" to the other hosts. Add one, or remove it.",
                                         graph_.nodes[zone.node].name));
    }
  }

  HostId hosts_;
  GraphSpec graph_;
  std::unordered_map<std::string, NodeId> node_ids_;
  std::unordered_map<std::string, int> link_ids_;
  std::unordered_map<NodeId, int> zone_ids_;
  std::vector<const Value*> origins_;  // of each node
  std::vector<bool> connected_;        // likewise
};

}  // namespace

std::shared_ptr<const GraphSpec> read_graph(const Value& table, const Platform& platform) {
  return std::make_shared<const GraphSpec>(GraphReader(table, platform).take());
}

}  // namespace emu
