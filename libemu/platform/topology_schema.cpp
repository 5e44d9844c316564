// Sizes are multiplied as doubles until they have been checked, since their products can overflow any
// integer.
#include "libemu/platform/topology_schema.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/schema.h"
#include "libemu/platform/slurm_topology.h"
#include "libemu/platform/text_file.h"
#include "libemu/platform/topology_specs.h"

namespace emu {
namespace {

constexpr std::size_t kMostLevels = 32;
constexpr double kMostCables = 1 << 26;

int read_number(const Value& table, std::string_view name, int otherwise) {
  const Value* value = table.find(name);
  return value != nullptr ? value->integer(1, kMostHosts) : otherwise;
}

std::vector<int> read_numbers(const Value& list) {
  std::vector<int> numbers;
  for (const Value& number : list.list()) numbers.push_back(number.integer(1, kMostHosts));
  return numbers;
}

std::vector<int> read_numbers(const Value& list, std::size_t length, std::string_view meaning) {
  if (list.list().size() != length)
    list.fail(format("the list has length {}. Give {} numbers: {}.", list.list().size(), length, meaning));
  return read_numbers(list);
}

double product(const std::vector<int>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 1.0, std::multiplies());
}

HostId checked_hosts(const Value& table, std::string_view shape, double hosts, double cables) {
  if (hosts > kMostHosts || cables > kMostCables) {
    table.fail(format("the {} has {} hosts and {} cables. Use at most {} and {}.", shape, hosts, cables,
                      kMostHosts, kMostCables));
  }
  return static_cast<HostId>(hosts);
}

FlatSpec read_backbone(const Value& table) {
  table.allow_keys({"bandwidth", "latency", "shared"});
  FlatSpec flat;
  if (const Value* bandwidth = table.find("bandwidth")) flat.backbone.bandwidth = bandwidth->bandwidth();
  if (const Value* latency = table.find("latency")) flat.backbone.latency = latency->time(Range::NotNegative);
  const Value* shared = table.find("shared");
  if (shared != nullptr && !shared->flag()) flat.backbone.duplex = Duplex::Unshared;
  return flat;
}

std::vector<int> read_tree_levels(const Value& list, std::size_t levels) {
  if (list.list().size() != levels) {
    list.fail(
        format("the list has length {}, but \"children\" has length {}. Give one number for each level.",
               list.list().size(), levels));
  }
  return read_numbers(list);
}

double count_cables(const FatTreeSpec& tree) {
  double cables = 0;
  double below = product(tree.children);
  for (std::size_t level = 0; level < tree.children.size(); ++level) {
    cables += below * tree.parents[level] * tree.cables[level];
    below = below / tree.children[level] * tree.parents[level];
  }
  return cables;
}

HostCount read_fat_tree(const Value& table, BytesPerSecond switch_limiter, NetworkSpec& network) {
  table.allow_keys({"children", "parents", "cables"});
  const Value& children = table.require("children", "children = [20, 320]");
  const std::size_t levels = children.list().size();
  if (levels > kMostLevels)
    children.fail(format("the tree has {} levels. Use at most {}.", levels, kMostLevels));
  FatTreeSpec tree{.switch_limiter = switch_limiter};
  tree.children = read_numbers(children);
  tree.parents = read_tree_levels(table.require("parents", "parents = [1, 8]"), levels);
  const Value* cables = table.find("cables");
  tree.cables = cables != nullptr ? read_tree_levels(*cables, levels) : std::vector<int>(levels, 1);
  const HostId hosts = checked_hosts(table, "tree", product(tree.children), count_cables(tree));
  network.topology = std::move(tree);
  return {hosts, format("the fat tree, whose \"children\" multiply to {}", hosts)};
}

HostCount read_torus(const Value& table, BytesPerSecond switch_limiter, NetworkSpec& network) {
  table.allow_keys({"dimensions", "hosts_per_router", "direct"});
  TorusSpec torus{.switch_limiter = switch_limiter};
  torus.dimensions = read_numbers(table.require("dimensions", "dimensions = [8, 8, 4]"));
  torus.hosts_per_router = read_number(table, "hosts_per_router", 1);
  if (const Value* direct = table.find("direct")) torus.direct = direct->flag();
  if (torus.direct && torus.hosts_per_router != 1) {
    table.find("direct")->fail(format(
        "in a direct torus each host is a router, so {} cannot share one. Set hosts_per_router = 1, or "
        "direct = false.",
        torus.hosts_per_router));
  }
  const double routers = product(torus.dimensions);
  const double cables_per_router = torus.dimensions.size() + (torus.direct ? 0 : torus.hosts_per_router);
  const HostId hosts =
      checked_hosts(table, "torus", routers * torus.hosts_per_router, routers * cables_per_router);
  network.topology = std::make_shared<const TorusSpec>(std::move(torus));
  return {hosts, format("the torus, which has {}", hosts)};
}

void read_global_wiring(const Value& table, DragonflySpec& fly) {
  const double routers = static_cast<double>(fly.rows) * fly.columns;
  const Value* ports = table.find("global_ports");
  const Value* wiring = table.find("wiring");
  if (wiring != nullptr && wiring->one_of({"spread", "simgrid"}) == "simgrid") {
    fly.wiring = DragonflySpec::Wiring::SimGrid;
    if (fly.groups > routers) {
      wiring->fail(
          format("this wiring takes a router for each of the {} groups, and a group has {}. Use a "
                 "larger mesh, or wiring = \"spread\".",
                 fly.groups, routers));
    }
    if (read_number(table, "global_ports", 1) != 1)
      ports->fail("SimGrid's wiring has one port to a router. Write 1, or wiring = \"spread\".");
    return;
  }
  const int others = std::max(fly.groups - 1, 1);
  const int fewest = static_cast<int>(std::ceil(others / routers));
  fly.global_ports = read_number(table, "global_ports", std::clamp(fly.hosts_per_router, fewest, others));
  if (fly.global_ports < fewest) {
    ports->fail(format("the {} routers of a group cannot reach {} other groups. Give each at least {} ports.",
                       routers, others, fewest));
  }
  if (fly.global_ports > others) {
    ports->fail(
        format("a router has at most one port for each other group. Write {} or fewer, and widen them "
               "with \"cables\".",
               others));
  }
}

HostCount read_dragonfly(const Value& table, BytesPerSecond switch_limiter, NetworkSpec& network) {
  table.allow_keys({"groups", "mesh", "hosts_per_router", "routing", "wiring", "cables", "global_ports"});
  DragonflySpec fly{.switch_limiter = switch_limiter};
  fly.groups = table.require("groups", "groups = 9").integer(1, kMostHosts);
  const std::vector<int> mesh =
      read_numbers(table.require("mesh", "mesh = [6, 16]"), 2, "the rows and the columns of a group");
  fly.rows = mesh[0];
  fly.columns = mesh[1];
  fly.hosts_per_router = read_number(table, "hosts_per_router", 1);
  if (const Value* routing = table.find("routing")) {
    const std::string& name = routing->one_of({"minimal", "valiant", "ugal", "simgrid"});
    if (name == "simgrid") fly.routing = DragonflySpec::Routing::SimGrid;
    if (name == "valiant") fly.routing = DragonflySpec::Routing::Valiant;
    if (name == "ugal") fly.routing = DragonflySpec::Routing::Ugal;
  }
  if (const Value* cables = table.find("cables")) {
    const std::vector<int> bundles = read_numbers(*cables, 3, "between groups, across rows and within a row");
    fly.global_bundle = bundles[0];
    fly.column_bundle = bundles[1];
    fly.row_bundle = bundles[2];
  }
  read_global_wiring(table, fly);
  const double routers = fly.groups * product(mesh);
  const double cables_per_router =
      fly.hosts_per_router + (fly.rows - 1 + fly.columns - 1 + fly.global_ports) / 2.0;
  const HostId hosts = checked_hosts(table, "dragonfly", routers * fly.hosts_per_router,
                                     std::floor(routers * cables_per_router));
  network.topology = std::make_shared<const DragonflySpec>(fly);
  return {hosts, format("the dragonfly, which has {}", hosts)};
}

double count_children(const CabinetsSpec::Level& level) {
  return std::accumulate(level.children.begin(), level.children.end(), 0.0);
}

CabinetsSpec::Level read_cabinet_level(const Value& table, const LinkSpec& link) {
  table.allow_keys({"children", "repeat", "bandwidth", "latency", "duplex", "limiter"});
  CabinetsSpec::Level level{.uplink = link};
  const std::vector<int> children = read_numbers(table.require("children", "children = [40, 40, 32]"));
  const int repeat = read_number(table, "repeat", 1);
  if (repeat * std::accumulate(children.begin(), children.end(), 0.0) > kMostHosts)
    table.fail(format("the cabinets hold more than {} children. Use fewer or smaller ones.", kMostHosts));
  for (int i = 0; i < repeat; ++i)
    level.children.insert(level.children.end(), children.begin(), children.end());
  if (const Value* bandwidth = table.find("bandwidth")) level.uplink.bandwidth = bandwidth->bandwidth();
  if (const Value* latency = table.find("latency")) level.uplink.latency = latency->time(Range::NotNegative);
  if (const Value* duplex = table.find("duplex")) level.uplink.duplex = read_duplex(*duplex);
  if (const Value* limiter = table.find("limiter")) level.limiter = limiter->bandwidth();
  return level;
}

HostCount read_cabinets(const Value& list, NetworkSpec& network) {
  CabinetsSpec cabinets;
  const std::vector<const Value*> tables = list.tables();
  if (tables.size() > kMostLevels)
    list.fail(format("there are {} levels. Use at most {}.", tables.size(), kMostLevels));
  for (const Value* table : tables) {
    CabinetsSpec::Level level = read_cabinet_level(*table, network.link);
    if (!cabinets.levels.empty() && count_children(level) != cabinets.levels.back().children.size()) {
      table->find("children")
          ->fail(format("these cabinets hold {} in all, but the level below has {}. Make the two agree.",
                        count_children(level), cabinets.levels.back().children.size()));
    }
    cabinets.levels.push_back(std::move(level));
  }
  const auto hosts = static_cast<HostId>(count_children(cabinets.levels.front()));
  network.topology = std::make_shared<const CabinetsSpec>(std::move(cabinets));
  return {hosts, format("the cabinets, which hold {}", hosts)};
}

SlurmTopology read_slurm_file(const Value& file) {
  const std::string path = file.file_path();
  try {
    return parse_slurm_topology(read_text_file(path, "Slurm topology"), path);
  } catch (const InputError& error) {
    file.fail(error.what());
  }
}

HostCount read_site(const Value& table, BytesPerSecond switch_limiter, Platform& platform) {
  const Value& file = table.require("slurm_topology", "slurm_topology = \"topology.conf\"");
  SlurmTopology site = read_slurm_file(file);
  SwitchesSpec& switches = site.switches;
  const Value* uplink = table.find("uplink_bandwidth");
  switches.uplink_bandwidth = uplink != nullptr ? uplink->bandwidth() : platform.network.link.bandwidth;
  switches.switch_limiter = switch_limiter;
  const auto has_uplink = [](const SwitchesSpec::Parents& parents) { return !parents.empty(); };
  if (uplink == nullptr && std::ranges::any_of(switches.above_switch, has_uplink))
    platform.notices.push_back(
        format("{} does not say how many cables join two switches, so one is assumed. Set "
               "network.uplink_bandwidth to that of all of them.",
               file.text()));
  if (site.has_unequal_speeds)
    platform.notices.push_back(
        format("{}: LinkSpeed is ignored, as in Slurm, since it has no unit. The bandwidths are "
               "network.bandwidth and network.uplink_bandwidth.",
               file.text()));
  platform.network.topology = std::make_shared<const SwitchesSpec>(std::move(switches));
  platform.host_names = std::move(site.hosts);
  const auto hosts = static_cast<HostId>(platform.host_names.size());
  return {hosts, format("{}, which lists {}", file.text(), hosts)};
}

struct TopologyKey {
  std::string_view topology;
  std::string_view table;
};

constexpr std::array kTopologyKeys = {
    TopologyKey{"flat", "backbone"},        TopologyKey{"fat-tree", "fat_tree"},
    TopologyKey{"torus", "torus"},          TopologyKey{"dragonfly", "dragonfly"},
    TopologyKey{"cabinets", "cabinets"},    TopologyKey{"graph", "graph"},
    TopologyKey{"slurm", "slurm_topology"},
};

// A base's table for another topology is simply unused, but one written here would be a mistake.
std::string_view read_topology_name(const Value& table) {
  std::vector<std::string_view> names;
  names.reserve(kTopologyKeys.size());
  for (const TopologyKey& key : kTopologyKeys) names.push_back(key.topology);
  const Value* topology = table.find("topology");
  const std::string_view implied = table.find("slurm_topology") != nullptr ? "slurm" : "flat";
  const std::string_view name = topology != nullptr ? std::string_view(topology->one_of(names)) : implied;
  for (const TopologyKey& key : kTopologyKeys) {
    const Value* other = table.find(key.table);
    if (key.topology != name && other != nullptr && !other->inherited) {
      other->fail(format("the topology is {}. Set topology = \"{}\" under [network], or remove this {}.",
                         name, key.topology, other->kind == Value::Kind::Text ? "key" : "table"));
    }
  }
  return name;
}

}  // namespace

Duplex read_duplex(const Value& value) {
  const std::string& name = value.one_of({"full", "half", "unshared"});
  if (name == "full") return Duplex::Full;
  return name == "half" ? Duplex::Half : Duplex::Unshared;
}

HostCount read_topology(const Value& table, Platform& platform) {
  NetworkSpec& network = platform.network;
  const std::string_view name = read_topology_name(table);
  const Value* limiter = table.find("switch_limiter");
  const BytesPerSecond switch_limiter = limiter != nullptr ? limiter->bandwidth() : kInfinity;
  if (name == "slurm") return read_site(table, switch_limiter, platform);
  if (const Value* uplink = table.find("uplink_bandwidth"); uplink != nullptr && !uplink->inherited)
    uplink->fail("only the switches of network.slurm_topology have it. Name that file, or remove this.");
  if (name == "fat-tree") {
    return read_fat_tree(
        table.require("fat_tree", "[network.fat_tree] with children = [20, 320] and parents = [1, 8]"),
        switch_limiter, network);
  }
  if (name == "torus") {
    return read_torus(table.require("torus", "[network.torus] with dimensions = [8, 8, 4]"), switch_limiter,
                      network);
  }
  if (name == "dragonfly") {
    return read_dragonfly(
        table.require("dragonfly", "[network.dragonfly] with groups = 9 and mesh = [6, 16]"), switch_limiter,
        network);
  }
  if (limiter != nullptr && !limiter->inherited) {
    limiter->fail(
        "only a fat tree, a torus and a dragonfly have it, and Slurm's switches. Give a flat network a "
        "backbone, and cabinets a "
        "limiter.");
  }
  if (name == "cabinets")
    return read_cabinets(table.require("cabinets", "[[network.cabinets]] with children = [40, 40]"), network);
  if (name == "graph") return {};  // it names the hosts, so it is read after them
  if (const Value* backbone = table.find("backbone")) network.topology = read_backbone(*backbone);
  return {};
}

}  // namespace emu
