#include "libemu/platform/power_schema.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "libemu/base/error.h"
#include "libemu/base/format.h"
#include "libemu/platform/power.h"
#include "libemu/platform/units.h"

namespace emu {
namespace {

Watts read_watts(const Value& value) {
  constexpr Watts kMostWatts = 1e9;
  Watts watts = 0;
  if (value.kind != Value::Kind::Number && value.kind != Value::Kind::Text)
    value.fail("this is no power. Write a number and its unit, in quotes, as in \"350 W\".");
  try {
    watts = parse_power(value.written);
  } catch (const InputError& error) {
    value.fail(error.what());
  }
  if (watts < 0 || watts > kMostWatts)
    value.fail(format("\"{}\" is out of range. Check its sign and its unit.", value.written));
  return watts;
}

Watts read_at_least(const Value& value, Watts idle) {
  const Watts watts = read_watts(value);
  if (watts < idle)
    value.fail(
        format("{:g} W is less than the idle {:g} W. Give the whole power, not what use adds.", watts, idle));
  return watts;
}

HostPower read_host_power(const Value& table, int cores) {
  HostPower power{.cores = cores};
  power.idle = read_watts(table.require("idle", "idle = \"120 W\", for a host with no core working"));
  power.busy =
      read_at_least(table.require("busy", "busy = \"400 W\", for a host with all cores working"), power.idle);
  const Value* awake = table.find("awake");
  const Value* spinning = table.find("spinning");
  power.awake = awake != nullptr ? read_watts(*awake) : power.idle;
  power.spinning = spinning != nullptr ? read_at_least(*spinning, power.idle) : power.busy;
  if (awake != nullptr && power.awake > power.busy)
    awake->fail(format("{:g} W is more than the busy {:g} W. Lower it.", power.awake, power.busy));
  return power;
}

CablePower read_cable_power(const Value& table) {
  table.allow_keys({"idle", "busy"});
  const Watts idle = read_watts(table.require("idle", "idle = \"2 W\", for a link that carries nothing"));
  return {idle, read_at_least(table.require("busy", "busy = \"3 W\", for a link that is full"), idle)};
}

std::vector<const Value*> listed_in(const Value* table, std::string_view key) {
  const Value* list = table != nullptr ? table->find(key) : nullptr;
  return list != nullptr ? list->tables() : std::vector<const Value*>();
}

// False if no host has figures.
bool read_power_of_hosts(const Value& hosts, const Platform& platform, PowerSpec& power) {
  const Value* usual = hosts.find("power");
  const std::vector<const Value*> groups = listed_in(&hosts, "groups");
  const auto has_power = [](const Value* group) { return group->find("power") != nullptr; };
  if (usual == nullptr && std::ranges::none_of(groups, has_power)) return false;

  const auto read = [&](const Value& table, int cores, int slots) {
    table.allow_keys({"idle", "busy", "awake", "spinning", "probes"});
    if (const Value* probes = table.find("probes"))
      power.probes_work |= probes->one_of({"spinning", "busy"}) == "busy";
    return read_host_power(table, cores > 0 ? cores : slots);
  };
  if (usual != nullptr) power.hosts = read(*usual, platform.node.cores, platform.slots_per_host);
  HostId covered = 0;
  for (const Value* table : groups) {
    const HostGroup group = platform.group_of(covered);
    if (usual == nullptr && !has_power(table))
      table->fail("other groups have a power, and this one has none. Give it one, or add [hosts.power].");
    power.groups.push_back(read(has_power(table) ? *table->find("power") : *usual, group.cores, group.slots));
    covered += group.count;
  }
  if (usual == nullptr && covered < platform.hosts)
    hosts.fail(
        format("only the {} hosts of the groups have a power, out of {}. Add [hosts.power] for the others.",
               covered, platform.hosts));
  return true;
}

// Returns one of its tables, if it has any.
const Value* read_power_of_network(const Value& network, const Platform& platform, PowerSpec& power) {
  const Value* table = network.find("power");
  if (!std::holds_alternative<std::shared_ptr<const GraphSpec>>(platform.network.topology)) {
    if (table == nullptr) return nullptr;
    table->allow_keys({"switch", "link"});
    if (const Value* each = table->find("switch")) power.each_switch = read_watts(*each);
    if (const Value* each = table->find("link")) power.each_cable = read_cable_power(*each);
    return table;
  }
  if (table != nullptr) table->fail("each link of a graph has its own. Set it under network.graph.links.");
  for (const Value* link : listed_in(network.find("graph"), "links")) {
    const Value* own = link->find("power");
    power.graph_links.push_back(own != nullptr ? read_cable_power(*own) : CablePower{});
    if (own != nullptr) table = own;
  }
  return table;
}

}  // namespace

std::shared_ptr<const PowerSpec> read_power(const Value& file, const Platform& platform) {
  PowerSpec power{.has_fixed_size = platform.hosts != 0};
  const Value* hosts = file.find("hosts");
  const Value* of_network = read_power_of_network(*file.find("network"), platform, power);
  if (hosts != nullptr && read_power_of_hosts(*hosts, platform, power))
    return std::make_shared<const PowerSpec>(std::move(power));
  if (of_network != nullptr)
    of_network->fail(
        "the network has a power, and the hosts have none. Add [hosts.power] with idle and busy.");
  return nullptr;
}

}  // namespace emu
