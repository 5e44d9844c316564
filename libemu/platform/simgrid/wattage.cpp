#include "libemu/platform/simgrid/wattage.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "libemu/base/format.h"
#include "libemu/platform/simgrid/draft.h"

namespace emu::simgrid {
namespace {

std::optional<Value> property_of(const Element& element, std::string_view id) {
  for (const Element& child : element.children) {
    if (child.name != "prop" || child.require("id").written != id) continue;
    Value value = child.require("value");
    value.path = id;
    return value;
  }
  return std::nullopt;
}

std::vector<Value> watts_in(const Value& text, std::size_t most, std::string_view form) {
  std::vector<Value> figures = split(text, ':');
  if (figures.size() < 2 || figures.size() > most ||
      std::ssize(figures) != std::ranges::count(text.written, ':') + 1)
    text.fail(format("cannot read \"{}\". Write {}, in watts.", text.written, form));
  for (Value& figure : figures) figure = text_at(text.place, format("{} W", amount(figure, Dimension::None)));
  return figures;
}

}  // namespace

bool is_wattage(const Element& owner, const Element& prop) {
  const std::string& id = prop.require("id").written;
  if (owner.name == "link") return id == "wattage_range" || id == "watt_range" || id == "wattage_off";
  return (owner.name == "host" || owner.name == "cluster") &&
         (id == "wattage_per_state" || id == "wattage_off");
}

std::optional<Value> power_of_host(const Element& host, std::size_t state, std::size_t states,
                                   bool can_compute) {
  const std::optional<Value> text = property_of(host, "wattage_per_state");
  if (!text) return std::nullopt;
  const std::vector<Value> by_state = split(*text, ',');
  if (by_state.size() != states)
    text->fail(
        format("it has {} power states, and the speed has {}. Give IDLE:EPSILON:ALL_CORES for each, with "
               "commas between them and points for decimals.",
               by_state.size(), states));
  const std::vector<Value> watts = watts_in(by_state[state], 3, "IDLE:ALL_CORES or IDLE:EPSILON:ALL_CORES");
  // SimGrid takes a host of speed 0 for fully loaded.
  const Value& idle = can_compute ? watts.front() : watts.back();
  Value table = table_at(text->place);
  put(table, "idle", idle);
  if (watts.size() == 3 && can_compute) put(table, "awake", watts[1]);
  put(table, "busy", watts.back());
  // There, a rank sleeps in every call of MPI but a probe.
  put(table, "spinning", idle);
  put(table, "probes", text_at(text->place, "busy"));
  return table;
}

std::optional<Value> power_of_link(const Element& link) {
  std::optional<Value> text = property_of(link, "wattage_range");
  if (!text) text = property_of(link, "watt_range");
  if (!text) return std::nullopt;
  const std::vector<Value> watts = watts_in(*text, 2, "IDLE:BUSY");
  Value table = table_at(text->place);
  put(table, "idle", watts.front());
  put(table, "busy", watts.back());
  return table;
}

}  // namespace emu::simgrid
