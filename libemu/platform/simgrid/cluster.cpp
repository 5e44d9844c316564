#include "libemu/platform/simgrid/cluster.h"

#include "libemu/platform/schema.h"

namespace emu::simgrid {
namespace {

// A cluster's backbone or loopback, which exists if either of its numbers is positive.
std::optional<Value> optional_link(const Element& cluster, const std::string& stem) {
  const Value* bandwidth = cluster.find(stem + "_bw");
  const Value* latency = cluster.find(stem + "_lat");
  if (bandwidth != nullptr && amount(*bandwidth, Dimension::Bandwidth) != 0)
    return link_table(*bandwidth, latency);
  if (latency != nullptr && amount(*latency, Dimension::Time) != 0)
    latency->fail(format("the link has a latency but no bandwidth. Add {}_bw.", stem));
  return std::nullopt;
}

std::optional<Value> backbone_of(const Element& cluster) {
  const bool shared = cluster.choice("bb_sharing_policy", {"SHARED", "FATPIPE"}) == "SHARED";
  std::optional<Value> backbone = optional_link(cluster, "bb");
  if (backbone) put(*backbone, "shared", flag_at(cluster.place, shared));
  return backbone;
}

std::optional<Value> limiter_of(const Element& cluster) {
  const Value* limiter = cluster.find("limiter_link");
  if (limiter == nullptr || amount(*limiter, Dimension::Bandwidth) == 0) return std::nullopt;
  return respelt(*limiter, Dimension::Bandwidth);
}

std::string router_of(const Element& cluster) {
  const Value* router = cluster.find("router_id");
  return router != nullptr ? router->written
                           : format("{}{}_router{}", cluster.require("prefix").written,
                                    cluster.require("id").written, cluster.require("suffix").written);
}

// The numbers of topo_parameters, in groups.
class Shape {
 public:
  Shape(const Element& cluster, std::string_view example)
      : text_(cluster.require("topo_parameters")), example_(example) {
    for (const Value& group : split(text_, ';')) {
      groups_.emplace_back();
      for (const Value& number : split(group, ','))
        groups_.back().push_back(whole_number(number, 1, kMostHosts));
    }
  }

  const std::vector<std::int64_t>& group(std::size_t index) const {
    if (index >= groups_.size() || groups_[index].empty()) fail();
    return groups_[index];
  }

  void expect(const std::vector<std::size_t>& lengths) const {
    if (!std::ranges::equal(groups_, lengths, {}, &std::vector<std::int64_t>::size)) fail();
  }

  std::int64_t product(const std::vector<std::int64_t>& numbers) const {
    std::int64_t result = 1;
    for (const std::int64_t number : numbers)
      if ((result *= number) > kMostHosts)
        text_.fail(format("it gives over {} hosts. Give fewer.", kMostHosts));
    return result;
  }

  Value number(std::int64_t number) const { return number_at(text_.place, static_cast<double>(number)); }

  Value list(const std::vector<std::int64_t>& numbers) const {
    Value result{.kind = Value::Kind::List, .place = text_.place};
    for (const std::int64_t item : numbers) result.children.push_back(number(item));
    return result;
  }

 private:
  [[noreturn]] void fail() const {
    text_.fail(format("cannot read \"{}\". Write {}.", text_.written, example_));
  }

  Value text_;
  std::string_view example_;
  std::vector<std::vector<std::int64_t>> groups_;
};

// These three return the number of hosts.
std::int64_t write_fat_tree(const Element& cluster, Value& root) {
  const Shape shape(cluster,
                    "LEVELS;CHILDREN;PARENTS;CABLES, with a number for each level, as in 2;4,4;1,2;1,2");
  const auto levels = static_cast<std::size_t>(shape.group(0).front());
  shape.expect({1, levels, levels, levels});
  put(root, "network.topology", text_at(cluster.place, "fat-tree"));
  put(root, "network.fat_tree.children", shape.list(shape.group(1)));
  put(root, "network.fat_tree.parents", shape.list(shape.group(2)));
  put(root, "network.fat_tree.cables", shape.list(shape.group(3)));
  return shape.product(shape.group(1));
}

std::int64_t write_torus(const Element& cluster, Value& root) {
  const Shape shape(cluster, "the length of each dimension, as in 4,4,2");
  shape.expect({shape.group(0).size()});
  put(root, "network.topology", text_at(cluster.place, "torus"));
  put(root, "network.torus.dimensions", shape.list(shape.group(0)));
  put(root, "network.torus.direct", flag_at(cluster.place, true));
  return shape.product(shape.group(0));
}

std::int64_t write_dragonfly(const Element& cluster, Draft& draft) {
  Value& root = draft.root;
  const Shape shape(cluster, "GROUPS,CABLES;CHASSIS,CABLES;ROUTERS,CABLES;HOSTS, as in 3,4;4,3;5,1;2");
  shape.expect({2, 2, 2, 1});
  const auto count = [&](int level) { return shape.group(level)[0]; };
  put(root, "network.topology", text_at(cluster.place, "dragonfly"));
  put(root, "network.dragonfly.groups", shape.number(count(0)));
  put(root, "network.dragonfly.mesh", shape.list({count(1), count(2)}));
  put(root, "network.dragonfly.hosts_per_router", shape.number(count(3)));
  put(root, "network.dragonfly.cables",
      shape.list({shape.group(0)[1], shape.group(1)[1], shape.group(2)[1]}));
  const bool simgrid_has_routes = count(0) <= count(2);
  if (!simgrid_has_routes)
    draft.notice(cluster.place,
                 "SimGrid cannot route among more groups than a chassis has routers, so the routes are "
                 "emurun's minimal ones.");
  put(root, "network.dragonfly.routing", text_at(cluster.place, simgrid_has_routes ? "simgrid" : "minimal"));
  put(root, "network.dragonfly.wiring", text_at(cluster.place, "simgrid"));
  return shape.product({count(0), count(1), count(2), count(3)});
}

std::string_view topology_of(const Element& cluster) {
  return cluster.choice("topology", {"FLAT", "FAT_TREE", "TORUS", "DRAGONFLY"});
}

Value cable_of(const Element& cluster, Draft& draft) {
  cluster.allow({"id", "prefix", "suffix", "radical", "speed", "core", "bw", "lat", "sharing_policy",
                 "topology", "topo_parameters", "bb_bw", "bb_lat", "bb_sharing_policy", "router_id",
                 "limiter_link", "loopback_bw", "loopback_lat"},
                {"prop"});
  const std::string_view policy =
      cluster.choice("sharing_policy", {"SPLITDUPLEX", "FULLDUPLEX", "SHARED", "FATPIPE"});
  if (policy == "FATPIPE")
    draft.notice(cluster.place, "a cluster's FATPIPE links are SHARED, as SimGrid builds them.");
  if (topology_of(cluster) == "FLAT" && cluster.find("topo_parameters") != nullptr)
    draft.notice(cluster.place, "topo_parameters is ignored, since the topology is FLAT.");
  Value cable = link_table(cluster.require("bw"), &cluster.require("lat"));
  put(cable, "duplex", text_at(cluster.place, policy.ends_with("DUPLEX") ? "full" : "half"));
  return cable;
}

}  // namespace

Value link_table(const Value& bandwidth, const Value* latency) {
  Value table = table_at(bandwidth.place);
  put(table, "bandwidth", respelt(bandwidth, Dimension::Bandwidth));
  put(table, "latency",
      latency != nullptr ? respelt(*latency, Dimension::Time) : text_at(bandwidth.place, "0s"));
  return table;
}

// A message from a host to itself crosses a shared cable or a limiter twice in our flat network, but once
// in SimGrid's and in a graph's star.
bool needs_star(const Element& cluster) {
  const Value* core = cluster.find("core");
  const Value* policy = cluster.find("sharing_policy");
  return topology_of(cluster) == "FLAT" && core != nullptr && whole_number(*core, 1, kMostHosts) > 1 &&
         !optional_link(cluster, "loopback") &&
         (limiter_of(cluster) || (policy != nullptr && !policy->written.ends_with("DUPLEX")));
}

void write_only_cluster(const Element& cluster, const Value& default_loopback, Hosts& hosts, Draft& draft) {
  Value& root = draft.root;
  put(root, "network", cable_of(cluster, draft));
  const bool has_latency = amount(cluster.require("lat"), Dimension::Time) > 0;
  put(root, "network.sharing", text_at(cluster.place, has_latency ? "inverse-latency" : "equal"));
  const std::string_view topology = topology_of(cluster);
  std::int64_t room = 0;
  if (topology == "FAT_TREE") room = write_fat_tree(cluster, root);
  if (topology == "TORUS") room = write_torus(cluster, root);
  if (topology == "DRAGONFLY") room = write_dragonfly(cluster, draft);
  hosts.add_only_cluster(cluster, room, draft);

  if (std::optional<Value> backbone = backbone_of(cluster)) {
    if (topology == "FLAT")
      put(root, "network.backbone", std::move(*backbone));
    else
      draft.notice(backbone->place, "the backbone is ignored, as in SimGrid: only a FLAT cluster has one.");
  }
  if (const std::optional<Value> limiter = limiter_of(cluster)) {
    // The hosts of a torus are its routers, so one limiter counts both their own traffic and what passes.
    if (topology != "TORUS") put(root, "network.host_limiter", *limiter);
    if (topology != "FLAT") put(root, "network.switch_limiter", *limiter);
  }
  if (std::optional<Value> loopback = optional_link(cluster, "loopback"))
    put(root, "network.loopback", std::move(*loopback));
  else if (topology == "TORUS")
    put(root, "network.loopback", default_loopback);  // SimGrid has no route within such a host
  else
    put(root, "network.loopback.enabled", flag_at(cluster.place, false));
}

void write_star(const Element& cluster, Value& zone, Hosts& hosts, Draft& draft) {
  put(zone, "routing", text_at(cluster.place, "star"));
  put(zone, "cable", cable_of(cluster, draft));
  if (topology_of(cluster) != "FLAT")
    cluster.require("topology")
        .fail("emurun joins only FLAT clusters to others. Give this one a file of its own.");
  const std::vector<std::string> names = hosts.add(cluster, draft);
  Value run = table_at(cluster.place);
  put(run, "first", text_at(cluster.place, names.front()));
  put(run, "count", number_at(cluster.place, static_cast<double>(names.size())));
  append(zone, "hosts", std::move(run));
  append(zone, "routers", text_at(cluster.place, router_of(cluster)));
  if (std::optional<Value> backbone = backbone_of(cluster)) put(zone, "backbone", std::move(*backbone));
  if (std::optional<Value> limiter = limiter_of(cluster)) put(zone, "host_limiter", std::move(*limiter));
  if (std::optional<Value> loopback = optional_link(cluster, "loopback"))
    put(zone, "loopback", std::move(*loopback));
}

}  // namespace emu::simgrid
