#include "libemu/platform/simgrid/hosts.h"

#include <algorithm>
#include <cmath>

#include "libemu/platform/schema.h"
#include "libemu/platform/simgrid/wattage.h"

namespace emu::simgrid {
namespace {

// A host whose name is not a prefix and its number costs some hundred bytes while the file is read.
constexpr std::int64_t kMostNames = 1 << 20;

struct Radicals {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;  // inclusive
  std::int64_t count = 0;

  explicit Radicals(const Value& text) {
    constexpr std::int64_t kLargest = (std::int64_t{1} << 31) - 1;
    for (const Value& item : split(text, ',')) {
      const std::vector<Value> ends = split(item, '-');
      if (std::ssize(ends) != std::ranges::count(item.written, '-') + 1 || ends.size() > 2)
        text.fail(format("cannot read \"{}\". Write numbers and ranges, as in 0-7,12.", item.written));
      const std::int64_t first = whole_number(ends.front(), 0, kLargest);
      const std::int64_t last = whole_number(ends.back(), 0, kLargest);
      if (last < first) text.fail(format("the range {} is empty. Write {}-{}.", item.written, last, first));
      ranges.emplace_back(first, last);
      count += last - first + 1;
    }
    if (count == 0 || count > kMostHosts)
      text.fail(format("it gives {} hosts. Give from 1 to {}.", count, kMostHosts));
  }
};

std::vector<std::string> names_of(const Element& cluster, const Radicals& radicals, std::int64_t count,
                                  std::int64_t named_already) {
  constexpr std::size_t kLongestAffixes = 255;
  if (count + named_already > kMostNames)
    cluster.fail(
        format("more than {} hosts need a lone cluster with a radical from 0 and no suffix. Rename them.",
               kMostNames));
  const std::string& prefix = cluster.require("prefix").written;
  const std::string& suffix = cluster.require("suffix").written;
  if (prefix.size() + suffix.size() > kLongestAffixes)
    cluster.fail(format("the prefix and suffix exceed {} bytes. Shorten them.", kLongestAffixes));
  std::vector<std::string> names;
  for (const auto& [first, last] : radicals.ranges)
    for (std::int64_t number = first; number <= last && std::ssize(names) < count; ++number)
      names.push_back(format("{}{}{}", prefix, number, suffix));
  return names;
}

double read_speed(const Element& element) {
  const Value& text = element.require("speed");
  const std::vector<Value> states = split(text, ',');
  const Value* state = element.find("pstate");
  const double speed =
      states.empty() ? -1
                     : amount(states[state != nullptr ? whole_number(*state, 0, std::ssize(states) - 1) : 0],
                              Dimension::Speed);
  if (speed < 0) text.fail(format("found \"{}\". Write a speed such as 2.5Gf.", text.written));
  return std::abs(speed);  // of -0
}

std::optional<Value> read_wattage(const Element& element, bool can_compute) {
  const auto states = std::ssize(split(element.require("speed"), ','));
  const Value* state = element.find("pstate");
  return power_of_host(element, state != nullptr ? whole_number(*state, 0, states - 1) : 0, states,
                       can_compute);
}

bool draw_alike(const std::optional<Value>& one, const std::optional<Value>& other) {
  if (!one || !other) return !one && !other;
  return std::ranges::equal(one->children, other->children, {}, &Value::written, &Value::written);
}

}  // namespace

bool Hosts::have_power() const {
  return std::ranges::all_of(groups_, [](const Group& group) { return group.power.has_value(); });
}

void Hosts::add_group(const Element& element, std::int64_t count, Draft& draft) {
  const Value* core = element.find("core");
  Group group{element.place, count, core != nullptr ? whole_number(*core, 1, kMostHosts) : 1,
              read_speed(element)};
  group.power = read_wattage(element, group.speed > 0);
  if (element.require("speed").written.find(',') != std::string::npos)
    draft.notice(element.place, "hosts keep the power state that they start in.");
  if (!groups_.empty() && groups_.back().cores == group.cores && groups_.back().speed == group.speed &&
      draw_alike(groups_.back().power, group.power))
    groups_.back().count += count;
  else
    groups_.push_back(group);
}

void Hosts::add_name(const Element& element, const std::string& name, Draft& draft) {
  if (!names_.insert(name).second) element.fail(format("there is a host \"{}\" already. Rename one.", name));
  sorted_as_text_ &= last_name_ < name;
  last_name_ = name;
  append(draft.root, "hosts.names", text_at(element.place, name));
}

std::vector<std::string> Hosts::add(const Element& element, Draft& draft) {
  std::vector<std::string> names;
  if (element.name == "host") {
    names.push_back(element.require("id").written);
  } else {
    const Radicals radicals(element.require("radical"));
    names = names_of(element, radicals, radicals.count, std::ssize(names_));
  }
  for (const std::string& name : names) add_name(element, name, draft);
  add_group(element, std::ssize(names), draft);
  return names;
}

void Hosts::add_only_cluster(const Element& cluster, std::int64_t room, Draft& draft) {
  const Value& radical = cluster.require("radical");
  const Radicals radicals(radical);
  const std::int64_t count = room != 0 ? room : radicals.count;
  if (radicals.count < count)
    radical.fail(
        format("it gives {} hosts, but the topology has {}. Make them agree.", radicals.count, count));
  if (radicals.count > count)
    draft.notice(radical.place, format("the topology has {} hosts, so the last {} of the radical are unused.",
                                       count, radicals.count - count));
  add_group(cluster, count, draft);
  const auto [first, last] = radicals.ranges.front();
  if (first == 0 && last + 1 >= count && cluster.require("suffix").written.empty()) {
    put(draft.root, "hosts.prefix", cluster.require("prefix"));
    put(draft.root, "hosts.count", number_at(radical.place, static_cast<double>(count)));
    sorted_as_text_ = count <= 10;
  } else {
    for (const std::string& name : names_of(cluster, radicals, count, 0)) add_name(cluster, name, draft);
  }
}

void Hosts::finish(const std::string& place, Settings& settings, Draft& draft) {
  if (groups_.empty()) table_at(place).fail("the platform has no host. Add a <cluster> or a <host>.");
  constexpr double kDefaultHostSpeed = 20000;
  const std::optional<Value> setting = settings.take("smpi/host-speed");
  const double host_speed = setting ? amount(*setting, Dimension::Speed) : kDefaultHostSpeed;
  host_speed_ = host_speed;
  if (setting && host_speed <= 0) setting->fail("it is not positive. Write a speed such as 2.5Gf.");
  const auto working = std::ranges::find_if(groups_, [](const Group& group) { return group.speed > 0; });
  if (!setting && working != groups_.end())
    draft.notice(
        place, format("smpi/host-speed is not set, so, as in SimGrid, this machine counts as 20 kflop/s and "
                      "measured computation is divided by {:g}. Set it in <config>.",
                      working->speed / host_speed));

  const bool gives_power = have_power();
  const auto has_power = [](const Group& group) { return group.power.has_value(); };
  if (!gives_power && std::ranges::any_of(groups_, has_power))
    draft.notice(std::ranges::find_if_not(groups_, has_power)->place,
                 "this has no wattage_per_state, though other hosts do, so no energy is given. For SimGrid's "
                 "figure, which leaves such hosts out, give it 0:0.");

  // Only a group may have a speed of 0.
  const bool needs_groups = groups_.size() > 1 || working == groups_.end();
  for (const Group& group : groups_) {
    Value table = table_at(group.place);
    if (needs_groups) put(table, "count", number_at(group.place, static_cast<double>(group.count)));
    put(table, "slots", number_at(group.place, static_cast<double>(group.cores)));
    put(table, "relative_speed", number_at(group.place, group.speed / host_speed));
    if (gives_power && group.power) put(table, "power", *group.power);
    if (needs_groups)
      append(draft.root, "hosts.groups", std::move(table));
    else
      for (const Value& entry : table.children) put(draft.root, "hosts." + entry.key, entry);
  }

  const bool multicore = std::ranges::any_of(groups_, [](const Group& group) { return group.cores > 1; });
  if (!sorted_as_text_ || (multicore && groups_.front().count + std::ssize(groups_) > 2))
    draft.notice(groups_.front().place,
                 "without --hostfile, ranks fill the cores of each host in the file's order, whereas smpirun "
                 "deals one to each host in alphabetical order.");
}

}  // namespace emu::simgrid
