// Builds the tree of a TOML platform. Each value keeps the place in the XML that it comes from.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "libemu/base/format.h"
#include "libemu/platform/document.h"

namespace emu::simgrid {

inline Value table_at(const std::string& place) { return {.place = place}; }

inline Value text_at(const std::string& place, std::string_view text) {
  return {.kind = Value::Kind::Text, .place = place, .written = std::string(text)};
}

inline Value number_at(const std::string& place, double number) {
  return {.kind = Value::Kind::Number, .place = place, .written = format("{}", number)};
}

inline Value flag_at(const std::string& place, bool flag) {
  return {.kind = Value::Kind::Flag, .place = place, .written = flag ? "true" : "false"};
}

// Makes what is missing of a dotted key. The result is valid until a table on the way gains a key.
inline Value& reach(Value& table, std::string_view keys, const std::string& place) {
  const std::size_t dot = keys.find('.');
  const std::string key(keys.substr(0, dot));
  const auto found = std::ranges::find(table.children, key, &Value::key);
  Value& child =
      found != table.children.end() ? *found : table.children.emplace_back(Value{.key = key, .place = place});
  return dot == std::string_view::npos ? child : reach(child, keys.substr(dot + 1), place);
}

inline void put(Value& table, std::string_view keys, Value value) {
  Value& target = reach(table, keys, value.place);
  value.key = target.key;
  target = std::move(value);
}

inline void append(Value& table, std::string_view keys, Value item) {
  Value& list = reach(table, keys, item.place);
  list.kind = Value::Kind::List;
  item.key.clear();
  list.children.push_back(std::move(item));
}

struct Draft {
  Value root;
  std::set<std::string> noticed;

  // What a thousand hosts all ask for is said once, at the first.
  void notice(const std::string& place, const std::string& text) {
    if (noticed.insert(text).second) append(root, "notices", text_at(place, format("{}: {}", place, text)));
  }
};

}  // namespace emu::simgrid
