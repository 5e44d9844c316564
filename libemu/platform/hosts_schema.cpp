#include "libemu/platform/hosts_schema.h"

#include <unordered_set>

#include "libemu/base/format.h"
#include "libemu/platform/node_schema.h"
#include "libemu/platform/schema.h"

namespace emu {
namespace {

std::vector<std::string> read_names(const Value& list) {
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  for (const Value& name : list.list()) {
    if (name.text().empty()) name.fail("the name is empty. Give every host one.");
    if (!seen.insert(name.text()).second)
      name.fail(format("two hosts are named \"{}\". Rename one.", name.text()));
    names.push_back(name.text());
  }
  return names;
}

CoreSpeed read_core_speed(const Value& table) {
  constexpr double kMostGigahertz = 1000;
  table.allow_keys({"gigahertz", "flops_per_cycle"});
  const Value& clock = table.require("gigahertz", "gigahertz = 2.7");
  if (clock.factor() >= kMostGigahertz) clock.fail("no core is that fast. Give GHz, as in gigahertz = 2.7.");
  return {clock.factor(), table.require("flops_per_cycle", "flops_per_cycle = 4").factor()};
}

HostGroup read_group(const Value& table, HostId first) {
  table.allow_keys({"count", "slots", "relative_speed", "kernel_speed", "card_bandwidth", "power"});
  HostGroup group{.first = first};
  group.count = table.require("count", "count = 16").integer(1, kMostHosts);
  if (const Value* slots = table.find("slots")) group.slots = slots->integer(1, kMostHosts);
  if (const Value* speed = table.find("relative_speed")) {
    group.can_compute = speed->kind != Value::Kind::Number || speed->written != "0";
    if (group.can_compute) group.relative_speed = speed->factor();
  }
  if (const Value* speed = table.find("kernel_speed")) group.kernel_speed = speed->factor();
  if (const Value* card = table.find("card_bandwidth")) group.card_bandwidth = card->bandwidth();
  return group;
}

void read_groups(const Value& list, Platform& platform) {
  const HostId most = platform.hosts != 0 ? platform.hosts : kMostHosts;
  HostId covered = 0;
  for (const Value* table : list.tables()) {
    HostGroup& group = platform.host_groups.emplace_back(read_group(*table, covered));
    // Where a slot is not a core, a group's slots say nothing of its cores.
    if (platform.node.cores == 0 || platform.node.cores == platform.slots_per_host) group.cores = group.slots;
    covered += group.count;
    if (covered > most) {
      table->find("count")->fail(
          format("the groups so far hold {} hosts, and the platform has room for {}. Lower their counts.",
                 covered, most));
    }
  }
  if (platform.hosts == 0) platform.hosts = covered;
}

}  // namespace

void read_hosts(const Value& table, HostCount wired, Platform& platform) {
  table.allow_keys({"count",
                    "slots",
                    "prefix",
                    "names",
                    "core",
                    "relative_speed",
                    "groups",
                    "sockets",
                    "hwloc",
                    "binding",
                    "cores",
                    "boost",
                    "memory_bandwidth",
                    "memory_domains",
                    "core_bandwidth",
                    "cache",
                    "copy_bandwidth",
                    "reduce_bandwidth",
                    "kernel_cores",
                    "kernels_on_full_node",
                    "noise",
                    "power",
                    "spacing",
                    "shared_buffer_bandwidth"});
  if (const Value* spacing = table.find("spacing")) platform.host_spacing = spacing->integer(1, kMostHosts);
  if (const Value* slots = table.find("slots")) platform.slots_per_host = slots->integer(1, kMostHosts);
  if (const Value* prefix = table.find("prefix")) {
    platform.host_prefix = prefix->text();
    if (prefix->text().size() > kLongestName)
      prefix->fail(format("it exceeds {} bytes. Shorten it.", kLongestName));
  }
  if (const Value* speed = table.find("relative_speed")) platform.relative_speed = speed->factor();
  if (const Value* core = table.find("core")) platform.core = read_core_speed(*core);
  read_node(table, platform);

  // The first to give the number of hosts decides it; the others are only checks.
  HostCount known = std::move(wired);
  const auto agree = [&](const Value& value, HostId hosts, std::string_view what) {
    if (known.hosts != 0 && known.hosts != hosts) {
      value.fail(format("{} hosts do not match {}. Change one or the other, or remove the {}.", hosts,
                        known.reason, what));
    }
    if (known.hosts == 0) known = {hosts, format("the {}, which are {}", what, hosts)};
  };
  if (const Value* names = table.find("names")) {
    if (!platform.host_names.empty())
      names->fail("network.slurm_topology names the hosts. Remove one of the two.");
    platform.host_names = read_names(*names);
    agree(*names, std::ssize(platform.host_names), "names");
  }
  if (const Value* count = table.find("count")) agree(*count, count->integer(1, kMostHosts), "count");
  platform.hosts = known.hosts;
  if (const Value* groups = table.find("groups")) read_groups(*groups, platform);
}

}  // namespace emu
